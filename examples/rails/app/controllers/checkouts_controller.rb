class CheckoutsController < ActionController::API
  # Stripe repeats client_reference_id in its webhook, which is how paidonce finds the order.
  def create
    order = Order.create!(total_cents: 4990, total_currency: "EUR")
    redirect_to "#{Rails.configuration.x.payment_link}?client_reference_id=#{order.id}", status: :see_other
  end
end

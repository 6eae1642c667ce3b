ENV["RAILS_ENV"] = "test"
require_relative "../config/environment"
require "rails/test_help"

class PaymentTest < ActionDispatch::IntegrationTest
  # In a transaction, the order would be hidden from paidonce.
  self.use_transactional_tests = false

  def self.run_program(*command)
    env = { "DATABASE_URL" => Order.connection_db_config.url, "PAIDONCE_CONFIG" => "paidonce.test.ini" }
    system(env, *command, out: File::NULL, exception: true)
  end
  delegate :run_program, to: :class

  run_program "paidonce", "migrate"

  setup do
    Order.connection.execute("TRUNCATE orders, shipments RESTART IDENTITY")
    run_program "paidonce", "reset", "--yes"
    post "/checkout"
    assert_response :see_other
    @order = Order.take!
  end

  def play(story)
    run_program(*%W[paidonce send stripe --direct --story #{story} --id pi_1 --order #{@order.id} --amount 49.90])
    run_program "paidonce-outbox"
    @order.reload
  end

  test "a paid order is shipped once" do
    2.times { play "paid" }
    assert_equal ["paid", 1], [@order.status, Shipment.count]
  end

  test "an order that is refunded at once is not shipped" do
    play "refunded"
    assert_equal ["refunded", 0], [@order.status, Shipment.count]
  end
end

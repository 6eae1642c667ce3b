class Shipment < ActiveRecord::Base
  belongs_to :order

  # A job may run again, so its id is stored with its work.
  def self.fulfil(job)
    transaction do
      shipment = create_or_find_by!(job_id: job.fetch("id"), order_id: job.fetch("order_id"))
      if shipment.previously_new_record?
        # Move the stock and queue the receipt here, in this transaction.
        puts "Order #{shipment.order_id} is ready to ship."
      end
    end
  end
end

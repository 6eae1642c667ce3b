# paidonce sets status and paid_at, and raises lock_version. No callback runs when it does.
class Order < ActiveRecord::Base
  enum status: { pending: 0, cancelled: 1, paid: 2, refunded: 3 }
  has_many :shipments
end

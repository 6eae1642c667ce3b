require "rails"
require "active_record/railtie"
require "action_controller/railtie"
require "rails/test_unit/railtie"

module Shop
  class Application < Rails::Application
    config.load_defaults 6.1
    config.api_only = true
    config.eager_load = false
    config.x.payment_link = ENV.fetch("PAYMENT_LINK", "https://buy.stripe.com/test_example")

    # `paidonce migrate` makes its own schema, so that stays out of db/structure.sql.
    config.active_record.schema_format = :sql
    ActiveRecord::Tasks::DatabaseTasks.structure_dump_flags = ["--exclude-schema=paidonce"]
  end
end

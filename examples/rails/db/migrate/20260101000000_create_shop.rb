class CreateShop < ActiveRecord::Migration[6.1]
  def change
    create_table :orders do |t|
      t.integer :status, null: false, default: 0
      t.integer :total_cents, null: false
      t.string :total_currency, null: false
      t.datetime :paid_at
      t.integer :lock_version, null: false, default: 0
      t.timestamps
    end

    create_table :shipments do |t|
      t.references :order, null: false, foreign_key: true
      t.string :job_id, null: false, index: { unique: true }
    end
  end
end

-- Views that only the reports read.

-- Deliveries per hour, source and decision, up to this moment. An hour may have several rows.
CREATE OR REPLACE VIEW paidonce.delivery_hours AS
SELECT * FROM paidonce.delivery_sums
UNION ALL
SELECT * FROM paidonce.deliveries_summed(paidonce.summarised_until(), 'infinity');

-- Money per currency and hour in which it moved, up to this moment. An hour may have several rows.
CREATE OR REPLACE VIEW paidonce.money_hours AS
SELECT * FROM paidonce.money_sums
UNION ALL
SELECT * FROM paidonce.money_summed(paidonce.ledger_collected_through(), 9223372036854775807);

-- Money per hour and currency, up to this moment. An hour may have several rows.
CREATE OR REPLACE VIEW paidonce.money_hours AS
SELECT * FROM paidonce.money_sums
UNION ALL
SELECT * FROM paidonce.money_summed(paidonce.summarised_until(), 'infinity');

-- The tax within a payment.

-- The most that an event's payment may count for. After a discount that is also the whole price with tax at the same
-- rate, which no provider states. The tax was rounded, so the rate is taken from the next higher figure.
CREATE OR REPLACE FUNCTION paidonce.event_covers_most(event paidonce.event) RETURNS numeric LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(event.covers_most, round((net + event.discount) * (1 + (event.tax + half_unit) / net) + half_unit,
                                             scale(event.amount)))
    FROM (SELECT event.amount - event.tax, 0.5 * 0.1 ^ scale(event.amount)) _ (net, half_unit)
$$;

-- The tax within a part of a payment, such as a refund.
CREATE OR REPLACE FUNCTION paidonce.tax_within(payment paidonce.payments, p_amount numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT round(p_amount * payment.tax / nullif(payment.amount, 0), scale(payment.amount))
$$;

-- Why an item is open, in a sentence. `p` is its payment, or all NULL.
CREATE OR REPLACE FUNCTION paidonce.attention_cause(a paidonce.attention_items, p paidonce.payments, p_wait_for interval)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE a.reason
        WHEN 'unknown_order' THEN concat(coalesce(money, 'a payment'), CASE
            WHEN p.reference IS NULL THEN ' names no order'
            WHEN p.waiting_since > now() - p_wait_for THEN ' waits for its order to appear'
            ELSE ' names an order that did not appear in time' END)
        WHEN 'amount_mismatch' THEN concat(money, CASE p.fit
            WHEN 'short' THEN ' is less than the order''s ' || p.owed ELSE ' is not in the order''s currency' END)
        WHEN 'overpaid' THEN concat(money, ' is more than the order''s ', p.owed)
        WHEN 'already_paid' THEN concat(coalesce(money, 'a payment'), ' arrived for an order that was paid before')
        WHEN 'not_payable' THEN concat(coalesce(money, 'a payment'), ' arrived for an order whose state is not payable; reopen it first, or refund')
        WHEN 'unknown_payment' THEN 'a refund or a dispute of a payment that was never reported as paid'
        WHEN 'refund_mismatch' THEN concat('the reported refunds do not add up; ', p.refunded, ' is booked as refunded', ' of ' || money)
        ELSE coalesce(a.detail, 'a rule asks for a person') END
    FROM (SELECT p.amount || coalesce(' ' || p.currency, '')) AS _ (money)
$$;

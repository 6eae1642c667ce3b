-- What an item of attention means, and what to do about it.

-- Why an item is open, in a sentence. `p` is its payment, or all NULL.
CREATE OR REPLACE FUNCTION paidonce.attention_cause(a paidonce.attention_items, p paidonce.payments,
                                                    p_wait_for interval) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE a.reason
        WHEN 'unknown_order' THEN payment || CASE
            WHEN p.reference IS NULL THEN ' names no order'
            WHEN p.waiting_since > now() - p_wait_for THEN ' waits for its order to appear'
            ELSE ' names an order that did not appear in time' END
        WHEN 'amount_mismatch' THEN concat(money, CASE p.fit
            WHEN 'short' THEN ' is less than the order''s ' || p.owed ELSE ' is not in the order''s currency' END)
        WHEN 'overpaid' THEN concat(money, ' is more than the order''s ', p.owed)
        WHEN 'already_paid' THEN payment || ' arrived for an order that was paid before'
        WHEN 'paid_again' THEN payment || ' pays an order again that was fulfilled and then refunded in full; it is' ||
                               ' not fulfilled a second time, so do that by hand if it is due'
        WHEN 'not_payable' THEN payment || ' arrived for an order whose state is not payable; reopen it first, or' ||
                                ' refund'
        WHEN 'order_refused' THEN 'the order could not be changed, and the poller keeps trying: ' || a.detail
        WHEN 'unknown_payment' THEN 'a refund or a dispute of a payment that was never reported as paid'
        WHEN 'refund_mismatch' THEN concat('the reported refunds do not add up; ', p.refunded, ' is booked as refunded',
                                           ' of ' || money)
        ELSE coalesce(a.detail, 'a rule asks for a person') END
    FROM (SELECT p.amount || coalesce(' ' || p.currency, '')) AS m (money),
         LATERAL (SELECT coalesce(money, 'a payment')) AS _ (payment)
$$;

-- The command that resolves an item. Capitals mark what the person fills in.
CREATE OR REPLACE FUNCTION paidonce.attention_remedy(a paidonce.attention_items, p paidonce.payments, p_job_id text)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN a.reason IN ('unknown_order', 'amount_mismatch', 'not_payable') THEN
            concat_ws(' ', 'paidonce attach --reason WHY',
                      CASE WHEN p.payment_id LIKE '-%' OR p.order_id LIKE '-%' THEN '--' END,
                      a.source, paidonce.shell_word(p.payment_id), coalesce(paidonce.shell_word(p.order_id), 'ORDER'))
        WHEN a.reason = 'unreadable' THEN
            concat_ws(' ', 'paidonce reprocess --reason WHY', CASE WHEN a.event_id LIKE '-%' THEN '--' END,
                      a.source, paidonce.shell_word(a.event_id))
        WHEN a.reason = 'dead_job' THEN 'paidonce retry ' || p_job_id
        WHEN a.reason = 'order_refused' THEN 'paidonce-outbox'
        ELSE 'paidonce resolve --reason WHY ' || a.id END
$$;

-- Text as one word of a shell command, so that a remedy can be pasted whatever an id holds.
CREATE OR REPLACE FUNCTION paidonce.shell_word(p_text text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_text COLLATE "C" ~ '^[A-Za-z0-9_.:/-]+$' THEN p_text
                ELSE '''' || replace(p_text, '''', '''"''"''') || '''' END
$$;

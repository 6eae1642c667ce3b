-- The command that resolves an item. Capitals mark what the person fills in.
CREATE OR REPLACE FUNCTION paidonce.attention_remedy(a paidonce.attention_items, p paidonce.payments, p_job_id text)
RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN a.reason IN ('unknown_order', 'amount_mismatch', 'not_payable') THEN
            concat_ws(' ', 'paidonce attach --reason WHY', CASE WHEN p.payment_id LIKE '-%' OR p.order_id LIKE '-%' THEN '--' END,
                      a.source, paidonce.shell_word(p.payment_id), coalesce(paidonce.shell_word(p.order_id), 'ORDER'))
        WHEN a.reason = 'unreadable' THEN
            concat_ws(' ', 'paidonce reprocess --reason WHY', CASE WHEN a.event_id LIKE '-%' THEN '--' END,
                      a.source, paidonce.shell_word(a.event_id))
        WHEN a.reason = 'dead_job' THEN 'paidonce retry ' || p_job_id
        ELSE 'paidonce resolve --reason WHY ' || a.id END
$$;

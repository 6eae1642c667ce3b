-- Where an order stands: the head of `show`, and of an order's page in the console.

-- The shop's row, what was paid for it and has gone back, and a verdict. Sums are in the order's currency. A role that
-- may not read the shop's table gets the refusal, and the total as it was when a payment met the order.
CREATE OR REPLACE FUNCTION paidonce.order_status(p_id text)
RETURNS TABLE (verdict text, state text, refusal text, total numeric, currency text, paid numeric, refunded numeric,
               charged_back numeric, missing numeric, waived numeric, fulfilment text) LANGUAGE sql AS $$
    WITH payment AS (
        SELECT p.*, paidonce.payment_charged_back(p) AS charged_back, paidonce.payment_kept(p) AS kept,
               paidonce.payment_is_disputed(p) AS is_disputed
        FROM (SELECT DISTINCT * FROM paidonce.subjects_of('order', p_id)) s
        JOIN paidonce.payments p ON p.payment_id = s.subject AND p.scope = s.scope WHERE p.state = 'paid'
    )
    SELECT CASE WHEN o.id IS NULL AND o.refusal IS NULL THEN 'not_in_the_shop'
                WHEN money.charged_back > 0 AND NOT stands THEN 'charged_back'
                WHEN EXISTS (SELECT FROM payment WHERE is_disputed AND kept > 0) THEN 'disputed'
                WHEN s.covered AND money.refunded > 0 AND money.kept < known.total THEN 'part_refunded'
                WHEN s.covered THEN 'paid'
                WHEN money.paid > 0 AND money.kept <= 0 THEN 'refunded'
                WHEN money.kept > 0 AND money.kept < known.total THEN 'part_paid'
                WHEN EXISTS (SELECT FROM payment WHERE NOT reversed) THEN 'not_settled'
                WHEN o.is_paid AND s.order_id IS NULL THEN 'paid_elsewhere'
                WHEN is_announced THEN 'on_its_way'
                WHEN EXISTS (SELECT FROM payment) THEN 'reversed'
                ELSE 'unpaid' END,
           o.state, o.refusal, known.total, known.currency, money.paid, money.refunded, money.charged_back,
           CASE WHEN stands OR (money.refunded > 0 AND money.refunded >= money.paid) THEN known.zero
                WHEN known.total IS NOT NULL THEN greatest(known.total - money.kept, known.zero) END,
           CASE WHEN s.covered AND money.paid < known.total AND EXISTS (SELECT FROM payment WHERE fit = 'accepted')
                THEN known.total - money.paid END,
           paidonce.order_fulfilment(p_id)
    FROM paidonce.order_find(p_id) o
    LEFT JOIN paidonce.settlements s ON s.order_id = p_id
    LEFT JOIN (SELECT * FROM payment WHERE fit IS DISTINCT FROM 'currency'
               ORDER BY matched_at DESC NULLS LAST LIMIT 1) latest ON true,
    LATERAL (SELECT (s.covered AND paidonce.settlement_charged_back(s) = 0) IS TRUE AS stands,
                    EXISTS (SELECT FROM paidonce.payments
                            WHERE order_id IS NULL AND reference = p_id AND state = 'pending') AS is_announced) _,
    LATERAL (SELECT coalesce(o.amount, latest.owed) AS total, coalesce(o.currency, latest.currency) AS currency,
                    0 * coalesce(o.amount, latest.amount, 0) AS zero) known, -- with the same decimals
    LATERAL (SELECT coalesce(sum(CASE WHEN reversed THEN known.zero + refunded ELSE amount END),
                             CASE count(*) WHEN 0 THEN known.zero END) AS paid,
                    known.zero + coalesce(sum(refunded), 0) AS refunded,
                    known.zero + coalesce(sum(charged_back), 0) AS charged_back, coalesce(sum(kept), 0) AS kept
             FROM payment WHERE (currency = known.currency) IS NOT FALSE) money
$$;

-- A job's state for a person, to whom it matters that a pending one has failed so far, or a cancelled one is only held.
CREATE OR REPLACE FUNCTION paidonce.job_standing(p_seq bigint, p_state text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN p_state = 'cancelled' AND paidonce.job_is_held(p_seq) THEN 'held'
                WHEN p_state = 'pending' AND EXISTS (
                    SELECT FROM paidonce.outbox_runs WHERE job_seq = p_seq AND state = 'pending'
                    AND attempts - forgiven > (leased_until IS NOT NULL)::integer) THEN 'failing'
                ELSE p_state END
$$;

-- The standing of the job that fulfils a settled order, or purged. NULL for an order that paidonce does not fulfil.
CREATE OR REPLACE FUNCTION paidonce.order_fulfilment(p_id text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT paidonce.job_standing(seq, state) FROM paidonce.outbox
                     WHERE order_id = p_id AND topic = 'order.paid'), 'purged')
    FROM paidonce.settlements WHERE order_id = p_id AND NOT is_observed
$$;

-- Whether a bank has taken money of a settled order back, or most of it has been refunded.
CREATE OR REPLACE FUNCTION paidonce.order_lost_money(p_id text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(bool_or(NOT s.covered OR paidonce.payment_charged_back(p) > 0) OR
                    2 * sum(p.refunded) > sum(p.amount), false)
    FROM paidonce.settlements s
    LEFT JOIN paidonce.payments p ON p.order_id = s.order_id AND paidonce.payment_key(p) = ANY (s.paid_by)
    WHERE s.order_id = p_id
$$;

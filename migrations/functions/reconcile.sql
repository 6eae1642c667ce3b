-- Reconciliation with a provider's own records, and look-ups by its API.

-- Compares a provider's paid payments with ours, and returns those that differ. `place` is the
-- position in p_rows, from 0. A file cannot tell whether a failure that is on record here came before
-- its payment or took it back, so that is state_differs, and a person's to decide.
CREATE OR REPLACE FUNCTION paidonce.reconcile_compare(p_scope text, p_rows jsonb)
RETURNS TABLE (place integer, difference text, ours text) LANGUAGE sql STABLE AS $$
    SELECT (r.n - 1)::integer, d.difference, d.ours
    FROM ROWS FROM (jsonb_to_recordset(p_rows)
                        AS (id text, reference text, amount numeric, currency text, refunded numeric))
         WITH ORDINALITY AS r (id, reference, amount, currency, refunded, n)
    LEFT JOIN LATERAL (
        SELECT *, CASE WHEN state <> 'paid' THEN EXISTS (
            SELECT FROM paidonce.payment_facts f
            WHERE f.payment_id = r.id AND f.scope = p_scope AND f.fact = 'payment_reversed') END AS has_failed
        FROM paidonce.payments WHERE payment_id = r.id AND scope = p_scope OFFSET 0) p ON true,
    LATERAL (VALUES
        (p.state IS DISTINCT FROM 'paid' AND p.has_failed IS NOT TRUE, 'missing_here', p.state),
        (p.has_failed OR (p.reversed AND (r.refunded >= r.amount) IS NOT TRUE), 'state_differs',
         'failed, or taken back'),
        ((p.amount <> r.amount AND r.amount IS DISTINCT FROM coalesce(p.held, p.authorised)) OR
         p.currency <> r.currency, 'amount_differs', concat_ws(' ', p.amount, p.currency)),
        (p.reference <> r.reference, 'order_differs', 'for order ' || p.reference),
        (p.state = 'paid' AND NOT p.reversed AND p.refunded < r.refunded AND (p.currency = r.currency) IS NOT FALSE,
         'refund_missing_here', p.refunded::text),
        (p.state = 'paid' AND p.refunded > r.refunded, 'refund_missing_there', p.refunded::text)
    ) AS d (differs, difference, ours)
    WHERE d.differs
$$;

-- Takes up a source's run by API: the one that was cut off, else a new one that reaches back to a
-- day before the last, or to p_since if that is earlier. A poller gets no row unless the run is due.
CREATE OR REPLACE FUNCTION paidonce.reconcile_begin(p_source text, p_since timestamptz, p_only_if_due boolean)
RETURNS TABLE (since_unix bigint, resume_at text, found_so_far bigint) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.reconciliations (source, kind) VALUES (p_source, 'api') ON CONFLICT DO NOTHING;
    -- A person who asks for an earlier start than the unfinished run's gets a new one.
    UPDATE paidonce.reconciliations SET began_at = NULL, since = NULL, position = NULL, found = 0
    WHERE source = p_source AND kind = 'api' AND p_since < since;
    RETURN QUERY
    UPDATE paidonce.reconciliations r
    SET next_at = now() + interval '5 minutes', began_at = coalesce(r.began_at, now()),
        since = coalesce(r.since, least(p_since, greatest(r.ran_at - interval '1 day', i.installed_at)))
    FROM paidonce.installation i
    WHERE r.source = p_source AND r.kind = 'api' AND (r.next_at <= now() OR NOT p_only_if_due)
    RETURNING floor(extract(epoch FROM r.since))::bigint, r.position, r.found;
END $$;

-- Records a run that has reached its end. The next by API is due in a day.
CREATE OR REPLACE FUNCTION paidonce.reconcile_end(p_source text, p_kind text, p_differences bigint)
RETURNS void LANGUAGE sql AS $$
    INSERT INTO paidonce.reconciliations AS r (source, kind, ran_at, differences)
    VALUES (p_source, p_kind, now(), p_differences)
    ON CONFLICT (source, kind) DO UPDATE
    SET ran_at = coalesce(r.began_at, now()), differences = p_differences, next_at = now() + interval '1 day',
        began_at = NULL, since = NULL, position = NULL, found = 0, error = NULL
$$;

-- Takes one open item of these sources that the provider's API may settle. Each is tried eight
-- times at most, over about four days; it is a person's to resolve all along.
CREATE OR REPLACE FUNCTION paidonce.lookup_claim(p_sources jsonb)
RETURNS TABLE (id bigint, source text, reason text, object text) LANGUAGE sql AS $$
    UPDATE paidonce.attention_items a SET lookups = lookups + 1, lookup_at = now() + interval '1 minute' * 4 ^ lookups
    WHERE a.id = (
        SELECT i.id FROM paidonce.attention_items i
        WHERE i.resolved_at IS NULL AND p_sources ? i.source AND i.lookups < 8 AND i.lookup_at <= now()
          AND (i.reason IN ('lookup', 'refund_mismatch') OR
               (i.reason = 'unknown_order' AND EXISTS (SELECT FROM paidonce.payments p
                                                       WHERE p.payment_id = i.payment_id AND p.scope = i.scope
                                                         AND p.reference IS NULL)))
        ORDER BY i.id LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING a.id, a.source, a.reason,
        CASE a.reason WHEN 'lookup'
             THEN (SELECT e.item_id FROM paidonce.event_log e WHERE e.event_id = a.event_id AND e.scope = a.scope)
                      ELSE a.payment_id END
$$;

-- The connected account that an item's object belongs to, and that the API must be asked for; NULL if there is none.
CREATE OR REPLACE FUNCTION paidonce.lookup_owner(p_item bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT owner FROM paidonce.event_log WHERE event_id = a.event_id AND scope = a.scope),
                    (SELECT max(owner) FROM paidonce.event_log WHERE subject = a.payment_id AND scope = a.scope))
    FROM paidonce.attention_items a WHERE id = p_item
$$;

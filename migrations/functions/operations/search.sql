-- Finding things by an id as a customer or a provider's dashboard gives it.

-- What the text may be the id of: in any letter case, and also as only its start. An alias gives its payment,
-- and an invoice its subscription.
CREATE OR REPLACE FUNCTION paidonce.search(p_text text) RETURNS TABLE (kind text, id text, found_as text)
LANGUAGE sql STABLE SET jit = off AS $$
    SELECT kind, id, id
    FROM (VALUES ('order', 'paidonce.payments', 'order_id', 'true'),
                 ('order', 'paidonce.payments', 'reference',
                  'order_id IS NULL AND recurrence IS DISTINCT FROM ''first'''),
                 ('subscription', 'paidonce.subscription_states', 'subscription_id', 'true'),
                 ('subscription', 'paidonce.subscription_states', 'customer_id', 'true'),
                 ('subscription', 'paidonce.subscription_states', 'reference', 'true'),
                 ('account', 'paidonce.ledger_entries', 'account', 'true'),
                 ('account', 'paidonce.inbox', 'account', 'true'),
                 ('message', 'paidonce.inbox', 'message_id', 'true'),
                 ('payment', 'paidonce.payments', 'payment_id', 'true'),
                 ('event', 'paidonce.event_log', 'event_id', 'true')) AS place (kind, relation, attribute, condition),
         paidonce.ids_like(relation, attribute, condition, p_text) id
    UNION
    SELECT 'job', id, id FROM paidonce.jobs_like(p_text) id
    UNION
    SELECT 'payment', payment_id, alias FROM paidonce.aliases
    WHERE alias = ANY (ARRAY(SELECT paidonce.ids_like('paidonce.aliases', 'alias', 'true', p_text)))
    UNION
    SELECT 'payment', payment_id, alias FROM paidonce.fresh_aliases_like(p_text)
    UNION
    SELECT 'subscription', subscription_id, invoice_id FROM paidonce.invoices
    WHERE invoice_id = ANY (ARRAY(
        SELECT paidonce.ids_like('paidonce.invoices', 'invoice_id', 'subscription_id IS NOT NULL', p_text)))
$$;

-- The spellings to try on the shop's table, which is asked only for whole ids.
CREATE OR REPLACE FUNCTION paidonce.letter_cases(p_id text) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS $$
    SELECT DISTINCT unnest(ARRAY[p_id, upper(p_id), lower(p_id), initcap(p_id)])
$$;

-- The first values of an indexed column that start with the text, in any letter case.
--
-- No index folds case, and one that did would slow every payment down. So this follows the text through the plain
-- index, letter by letter, and keeps those spellings that some id starts with.
CREATE OR REPLACE FUNCTION paidonce.ids_like(p_table regclass, p_column text, p_condition text, p_text text)
RETURNS SETOF text LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    RETURN QUERY EXECUTE format($sql$
        WITH RECURSIVE spelling (start) AS (
            SELECT ''::text COLLATE "C"
            UNION ALL
            SELECT longer
            FROM spelling, substr($1, length(start) + 1, 1) letter,
                 LATERAL (SELECT DISTINCT start || unnest(ARRAY[letter, lower(letter), upper(letter)])) AS _ (longer)
            WHERE letter <> ''
              AND starts_with((SELECT %2$I FROM %1$s WHERE %2$I >= longer AND %3$s ORDER BY 1 LIMIT 1), longer)
        ), found (start, id, place) AS (
            SELECT start, (SELECT %2$I FROM %1$s WHERE %2$I >= start AND %3$s ORDER BY 1 LIMIT 1), 1
            FROM spelling WHERE length(start) = length($1)
            UNION ALL
            SELECT start, (SELECT %2$I FROM %1$s WHERE %2$I > found.id AND %3$s ORDER BY 1 LIMIT 1), place + 1
            FROM found WHERE starts_with(id, start) AND place <= 20
        )
        SELECT id FROM found WHERE starts_with(id, start)$sql$, p_table, p_column, p_condition) USING p_text;
END $$;

-- Likewise for jobs, whose ids are in lower case.
CREATE OR REPLACE FUNCTION paidonce.jobs_like(p_text text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT id FROM paidonce.outbox_jobs WHERE id ~>=~ lower(p_text) AND id ~<~ (lower(p_text) || '~')
    ORDER BY id USING ~<~ LIMIT 21
$$;

-- Likewise for the aliases in the latest events, which the poller has yet to collect. This reads bodies for a role
-- that may read only payments.
CREATE OR REPLACE FUNCTION paidonce.fresh_aliases_like(p_text text) RETURNS SETOF paidonce.aliases
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT alias, (e).subject
    FROM (SELECT e FROM paidonce.event_log e
          WHERE received_at >= (SELECT at FROM paidonce.marks WHERE name = 'aliases')
          ORDER BY received_at DESC LIMIT 100) latest, paidonce.event_aliases(e) alias
    WHERE starts_with(lower(alias), lower(p_text))
      AND has_column_privilege(session_user, 'paidonce.payments', 'payment_id', 'SELECT')
$$;

-- Collects the aliases of one batch of events. It stays a minute behind, for transactions that commit late.
CREATE OR REPLACE FUNCTION paidonce.aliases_collect() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_from timestamptz := (SELECT at FROM paidonce.marks WHERE name = 'aliases');
    v_to timestamptz := least(now() - interval '1 minute', (
        SELECT received_at FROM paidonce.event_log WHERE received_at > v_from ORDER BY 1 OFFSET 20000 LIMIT 1));
BEGIN
    INSERT INTO paidonce.aliases
    SELECT alias, e.subject FROM paidonce.event_log e, paidonce.event_aliases(e) alias
    WHERE received_at BETWEEN v_from AND v_to
    ON CONFLICT DO NOTHING;
    UPDATE paidonce.marks SET at = v_to WHERE name = 'aliases';
END $$;

-- The other ids in an event about a payment: that of its refund or dispute, the first two members of its body that
-- are called id, which are the event's and its object's, and the first that names a charge.
CREATE OR REPLACE FUNCTION paidonce.event_aliases(e paidonce.event_log) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS $$
    SELECT DISTINCT alias COLLATE "default"
    FROM encode(substr(e.body, 1, 4096), 'escape') head,
         unnest(ARRAY[e.item_id, e.charge_id, paidonce.leading_id(split_part(head, '"id":', 2)),
                      paidonce.leading_id(split_part(head, '"id":', 3)),
                      paidonce.leading_id(split_part(head, 'charge":', 2))]) alias
    WHERE e.account IS NULL AND NOT e.facts && '{message}' AND e.subject !~ '^(subscription|shop order):'
      AND alias NOT IN (e.event_id, e.subject, 'null', 'true', 'false', '')
$$;

-- The JSON string or number that a text starts with.
CREATE OR REPLACE FUNCTION paidonce.leading_id(p_json text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT substring(ltrim(left(p_json, 200), ' "') COLLATE "C" FROM '^[A-Za-z0-9_.:-]+')
$$;

-- Every report of a payment's money is a fact with its origin, and a payment's totals follow from its facts alone.
--
-- The tables that change are locked together or not at all. A request therefore runs wholly before this or wholly after
-- it, and is never kept waiting for long by someone else's transaction.
DO $$
DECLARE
    v_timeout text := current_setting('lock_timeout');
    v_relations text := (
        SELECT string_agg(relation::text, ', ' ORDER BY place)
        FROM unnest('{payments,event_log,payment_facts,fact_twins,attention,subscriptions,balance_counted,
                      balance_movements}'::text[]) WITH ORDINALITY AS _ (name, place),
             to_regclass('paidonce.' || name) relation);
BEGIN
    EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', v_relations); -- which makes autovacuum give way
    FOR v_try IN 1..600 LOOP
        BEGIN
            SET LOCAL lock_timeout = '300ms';
            EXECUTE format('LOCK %s', v_relations);
            PERFORM set_config('lock_timeout', v_timeout, true);
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.7);
        END;
    END LOOP;
    RAISE 'another transaction, such as a backup, has used these tables for ten minutes; try again once it has ended'
        USING ERRCODE = 'PO002';
END $$;

-- A shop may have views and grants that rest on the public views, so those are emptied until `migrate` defines them
-- again. Functions go if they take or return a row or a type of this schema, or are named here.
DO $$
DECLARE
    v_statement text;
BEGIN
    FOR v_statement IN
        SELECT format('CREATE OR REPLACE VIEW %s AS SELECT %s', attrelid::regclass,
                      string_agg(format('NULL::%s %s AS %I', atttypid::regtype,
                                        CASE WHEN collname = 'C' THEN 'COLLATE "C"' END, attname),
                                 ', ' ORDER BY attnum))
        FROM unnest('{attention,subscriptions,balance_counted,balance_movements}'::text[]) name
        JOIN pg_attribute ON attrelid = to_regclass('paidonce.' || name)
        LEFT JOIN pg_collation c ON c.oid = attcollation GROUP BY attrelid
        UNION ALL
        SELECT format('DROP ROUTINE %s', oid::regprocedure) FROM pg_proc
        WHERE pronamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'paidonce.payments'::regclass)
          AND (coalesce(proallargtypes, ARRAY(SELECT unnest(proargtypes))) || prorettype && ARRAY(
                   SELECT ('paidonce.' || name)::regtype::oid
                   FROM unnest('{event,ordinary_event,billing,payments,payments[],payment_facts,shop_order,settlements,
                                 cover,invoices,subscription_states,attention_items,outbox_jobs,outbox_runs,notices,
                                 notice_lanes,balance_lines}'::text[]) name) OR
               proname = ANY ('{balance_draw,healthy,heartbeat,job_claim,job_finish,job_run,jobs_survey,ledger_line,
                                order_raise_refusal,orders_label,payment_can_match,payment_may_wait,
                                payment_was_made_good,receive,reconcile_begin,reconcile_resume,refund_totals,
                                refunds_unnamed,twin_is_api_row,twin_is_row,twin_known,twin_was_read}'))
    LOOP
        EXECUTE v_statement;
    END LOOP;
END $$;
DROP VIEW IF EXISTS paidonce.jobs;

ALTER TABLE paidonce.payment_facts RENAME TO old_facts;
ALTER TABLE paidonce.old_facts DROP CONSTRAINT payment_facts_pkey, DROP CONSTRAINT payment_facts_amount_check;

-- What each event has said of a payment's money. Several rows may be reports of one thing.
CREATE TABLE paidonce.payment_facts (
    payment_id text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,    -- a fact of the provider files, or `held`
    item_id text COLLATE "C" NOT NULL, -- the same in all reports of one capture, refund, total or dispute
    event_id text COLLATE "C" NOT NULL,
    occurred_at timestamptz,           -- NULL if the report states no time
    amount numeric,
    currency text,
    place integer NOT NULL,            -- 1, 2, ... in the order of arrival
    origin text NOT NULL,              -- webhook, api_lookup, api_list, file, person; or order, for an order's total
    received_at timestamptz NOT NULL,
    reported_id text COLLATE "C" NOT NULL, -- differs from item_id if the report was paired with an earlier one
    is_own_id boolean NOT NULL,        -- false if the report had no id, so that one was made up
    PRIMARY KEY (payment_id, scope, place)
);

-- The facts are made from rows alone, since bodies may have been erased. Reports that were merged into one row come
-- apart again by the times of their events.
WITH payment AS (
    SELECT *, amount_basis = 'reported' AS is_reported FROM paidonce.payments
    WHERE in_parts OR held IS NOT NULL OR total_at IS NOT NULL OR
          (payment_id, scope) IN (SELECT payment_id, scope FROM paidonce.old_facts)
), fact (rank, payment_id, scope, kind, item_id, reported_id, event_id, occurred_at, amount, currency) AS (
    -- What the payment's row said: its one amount, or the authorisation of its captures.
    SELECT 1, payment_id, scope, 'paid', '', '', paid_event,
           CASE WHEN in_parts THEN (SELECT occurred_at FROM paidonce.event_log
                                    WHERE event_id = paid_event AND scope = payment.scope) ELSE paid_at END,
           CASE WHEN is_reported THEN coalesce(authorised, amount) END, currency
    FROM payment WHERE state = 'paid' AND CASE WHEN in_parts THEN authorised IS NOT NULL OR is_reported IS NOT TRUE
                                               ELSE total_at IS NULL END
    UNION ALL
    SELECT 2, payment_id, scope, 'paid', '', '', paid_event, NULL, coalesce(authorised, amount), currency
    FROM payment WHERE NOT is_reported AND (in_parts OR total_at IS NULL)
    UNION ALL
    -- Each entry of a running total tells what was paid by its event's time.
    SELECT 3, payment_id, scope, 'paid_total', event_id, event_id, event_id, occurred_at, so_far, currency
    FROM (SELECT payment_id, payment.scope, event_id, event.occurred_at, entry.currency, total_at,
                 sum(entry.amount) OVER (PARTITION BY payment_id, payment.scope ORDER BY entry.id) AS so_far
          FROM payment JOIN paidonce.ledger_entries entry ON entry.subject = payment_id AND entry.scope = payment.scope
          JOIN LATERAL (SELECT occurred_at FROM paidonce.event_log
                        WHERE event_id = entry.event_id AND scope = entry.scope) event ON true
          WHERE NOT in_parts AND operation LIKE 'paid%' AND entry.currency = payment.currency) step
    WHERE occurred_at < total_at
    UNION ALL
    -- A first step that was reported after a later one has no entry, and left only its time and its sum.
    SELECT 3, payment_id, scope, 'paid_total', 'first', 'first', paid_event, paid_at, least(amount, covers_least),
           currency
    FROM payment WHERE NOT in_parts AND paid_at < total_at AND NOT EXISTS (
        SELECT FROM paidonce.ledger_entries
        WHERE subject = payment_id AND scope = payment.scope AND operation LIKE 'paid%' AND occurred_at <= paid_at)
    UNION ALL
    SELECT 4, payment_id, scope, 'paid_total', '', '', paid_event, nullif(total_at, '-infinity'), amount, currency
    FROM payment WHERE total_at IS NOT NULL AND NOT in_parts
    UNION ALL
    SELECT 5, payment_id, scope, 'held', held::text, held::text,
           (SELECT min(event_id) FROM paidonce.event_log WHERE subject = payment_id AND scope = payment.scope), NULL,
           held, coalesce(currency, (SELECT min(currency) FROM paidonce.old_facts
                                     WHERE payment_id = payment.payment_id AND scope = payment.scope))
    FROM payment WHERE held IS NOT NULL
    UNION ALL
    -- A running total had the time of its latest report, and anything else that of its earliest.
    SELECT DISTINCT 6, payment_id, scope, fact, item_id, item_id, event_id, stated_at, amount, currency
    FROM paidonce.old_facts JOIN (SELECT event_id, scope, occurred_at AS first_at FROM paidonce.event_log) _
         USING (event_id, scope),
         unnest(ARRAY[occurred_at, CASE fact WHEN 'refund_total' THEN first_at ELSE occurred_at END]) stated_at
    UNION ALL
    -- A webhook that was taken for a refund of a month before or after does not date that; the recheck parts the two.
    SELECT 7, payment_id, old.scope, fact, old.item_id, twin_id, coalesce(other.event_id, old.event_id),
           CASE WHEN fact <> 'refund' OR other.event_id ~ '^(file:|lookup:api\.)' OR old.occurred_at IS NULL OR
                     abs(date_part('epoch', other.occurred_at - old.occurred_at)) <= 31 * 86400
                THEN other.occurred_at END, amount, currency
    FROM paidonce.fact_twins JOIN paidonce.old_facts old USING (payment_id, scope, fact, item_id)
    LEFT JOIN LATERAL (SELECT * FROM paidonce.event_log
                       WHERE subject = payment_id AND scope = old.scope AND item_id = twin_id
                         AND fact = ANY (facts) AND event_id <> old.event_id
                       ORDER BY (event_id ~ '^(file:|lookup:api\.)') = (old.event_id ~ '^(file:|lookup:api\.)'),
                                occurred_at LIMIT 1) other ON true
)
INSERT INTO paidonce.payment_facts
SELECT payment_id, scope, kind, fact.item_id, event_id, fact.occurred_at, amount, currency,
       row_number() OVER (PARTITION BY payment_id, scope ORDER BY rank, received_at, fact.occurred_at, kind),
       CASE WHEN rank = 2 THEN 'order' WHEN event_id LIKE 'file:%' THEN 'file'
            WHEN event_id ~ '^(manual|reverse):' THEN 'person' WHEN event_id LIKE 'lookup:api.%' THEN 'api_list'
            WHEN event_id LIKE 'lookup:%' THEN 'api_lookup' ELSE 'webhook' END,
       coalesce(received_at, now()), reported_id, reported_id NOT LIKE 'file/%'
FROM fact LEFT JOIN paidonce.event_log USING (event_id, scope);

DROP TABLE paidonce.old_facts, paidonce.fact_twins;

-- A person has dealt with it, or it is no payment by today's rules. Either way it pays no order that appears later.
ALTER TABLE paidonce.payments ADD is_set_aside boolean NOT NULL DEFAULT false;
UPDATE paidonce.payments SET is_set_aside = true, waiting_since = NULL WHERE waiting_since = '-infinity';
UPDATE paidonce.payments SET has_facts = true WHERE NOT has_facts AND (held IS NOT NULL OR total_at IS NOT NULL);
ALTER TABLE paidonce.payments DROP held, DROP total_at, DROP in_parts, DROP authorised;

ALTER TYPE paidonce.shop_order
    ADD ATTRIBUTE refusal_code text,    -- the SQLSTATE, where the refusal is an error of the database
    ADD ATTRIBUTE is_just_paid boolean; -- by the guarded UPDATE that found it

-- A sum of money with a time, as the ledger has it or should have it.
CREATE TYPE paidonce.movement AS (
    line text COLLATE "C",      -- what it adds up with: paid, refund, or one chargeback or its return
    operation text COLLATE "C", -- as in ledger_entries
    event_id text COLLATE "C",
    occurred_at timestamptz,
    amount numeric,             -- positive towards the shop
    currency text,
    amount_basis text,
    refund_id text
);

-- What a payment's facts come to.
CREATE TYPE paidonce.totals AS (
    kinds text[],                  -- of its facts
    movements paidonce.movement[], -- what the ledger should hold
    refunded numeric,
    reversed boolean,
    paid_event text COLLATE "C",   -- these and the rest are as in `payments`
    paid_at timestamptz,
    amount numeric,
    currency text,
    amount_basis text,
    covers_least numeric,
    covers_most numeric
);

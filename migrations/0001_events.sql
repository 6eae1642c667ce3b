-- The installation, and what was delivered to it.
--
-- Throughout the history: ids are compared as bytes (COLLATE "C"), which is quick and survives an
-- upgrade of the system's locales. Tables on the path of a payment have no foreign keys and no
-- CHECK constraints, which PostgreSQL pays for in every statement; `audit` checks those rules.

CREATE TABLE paidonce.installation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Goes into job ids, so that two installations never share one.
    id text NOT NULL DEFAULT md5(random()::text || clock_timestamp()::text),
    installed_at timestamptz NOT NULL DEFAULT now(),
    mode text NOT NULL CHECK (mode IN ('live', 'test')),
    orders jsonb NOT NULL, -- the mapping that the order functions were made from
    wait_for interval NOT NULL DEFAULT '72 hours'
);

-- One event as `receive` takes it, with the facts that it states.
CREATE TYPE paidonce.event AS (
    source text,
    scope text,
    event_id text,
    event_type text,
    via text,                -- webhook, spool, api, file, manual or reprocess
    received_at timestamptz, -- if not now
    occurred_at timestamptz,
    verdict text,            -- ignored, unreadable or wrong_mode: store it and apply nothing
    note text,
    body_with text,          -- the event of the same batch that holds the body
    facts text[],
    payment_id text,
    reference text,          -- to an order, without any order_prefix
    is_foreign boolean,      -- its reference lacked the order_prefix
    account text,
    item_id text,            -- the refund, dispute, credit or debit
    amount numeric,          -- in major units, never negative
    currency text,
    message_id text,
    status text,
    sender text,
    recipient text,
    text text
);

-- One row per event, which is also the record of its first delivery.
CREATE TABLE paidonce.event_log (
    received_at timestamptz NOT NULL,
    occurred_at timestamptz,
    event_id text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    source text NOT NULL,
    via text NOT NULL,
    event_type text,
    decision text NOT NULL,
    first_decision text,      -- set once the event has been judged afresh
    note text,
    subject text COLLATE "C", -- the payment, message, credit or debit that it is about
    account text COLLATE "C",
    facts text[],             -- with item_id, what `audit` expects to find booked
    item_id text COLLATE "C",
    body_with text COLLATE "C",
    body bytea,
    PRIMARY KEY (event_id, scope)
);
CREATE INDEX event_log_by_time ON paidonce.event_log (received_at);
CREATE INDEX event_log_by_subject ON paidonce.event_log (subject);

DO $$
BEGIN
    EXECUTE 'ALTER TABLE paidonce.event_log ALTER body SET COMPRESSION lz4';
EXCEPTION WHEN syntax_error OR feature_not_supported THEN
    NULL; -- before PostgreSQL 14, or built without lz4: the default is only slower
END $$;

-- Every delivery after an event's first.
CREATE TABLE paidonce.redeliveries (
    received_at timestamptz NOT NULL,
    event_id text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    source text NOT NULL,
    via text NOT NULL,
    event_type text,
    decision text NOT NULL
);
CREATE INDEX redeliveries_by_time ON paidonce.redeliveries (received_at);
CREATE INDEX redeliveries_by_event ON paidonce.redeliveries (event_id, scope);

-- The outbox. Rows are never deleted: an order's order.paid job is also the record that the order
-- has been settled.

CREATE TABLE paidonce.jobs (
    seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    run_at timestamptz NOT NULL DEFAULT now(),
    leased_until timestamptz, -- set while a poller runs it
    attempts integer NOT NULL DEFAULT 0,
    forgiven integer NOT NULL DEFAULT 0, -- attempts from before a person's `retry`
    state text NOT NULL DEFAULT 'pending',
    -- These four name the operation, and so make the job's id.
    topic text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,   -- empty for an order, which belongs to no scope
    subject text COLLATE "C" NOT NULL, -- the order, payment, message or account
    item text COLLATE "C" NOT NULL,
    order_id text COLLATE "C",
    source text,
    event_id text,
    payment_id text COLLATE "C",
    amount numeric,
    currency text,
    data jsonb, -- further members of the payload
    CONSTRAINT one_job_per_operation UNIQUE (subject, topic, scope, item)
-- Each finished job leaves an entry in jobs_due that claims step over until the next vacuum.
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000);
CREATE INDEX jobs_by_order ON paidonce.jobs (order_id);
CREATE INDEX jobs_due ON paidonce.jobs (topic, run_at) WHERE state = 'pending';
CREATE INDEX jobs_leased ON paidonce.jobs (leased_until) WHERE leased_until IS NOT NULL;
CREATE INDEX jobs_parked ON paidonce.jobs (state, topic, seq) WHERE state IN ('dead', 'unhandled', 'cancelled');

CREATE TABLE paidonce.job_attempts (
    job_seq bigint NOT NULL,
    started_at timestamptz NOT NULL,
    finished_at timestamptz,
    attempt integer NOT NULL,
    outcome text, -- done, failed or lost; NULL while it runs
    status text,  -- as in "exit 1" or "HTTP 503"
    output text,  -- its tail
    PRIMARY KEY (job_seq, attempt)
);
CREATE INDEX attempts_with_output ON paidonce.job_attempts (started_at) WHERE output IS NOT NULL;

CREATE TABLE paidonce.heartbeats (
    host text PRIMARY KEY,
    beat_at timestamptz NOT NULL
);

-- What one poller can do, and how.
CREATE TYPE paidonce.poller AS (
    leases jsonb,             -- for each topic that it has a handler for, in seconds
    unhandled text[],         -- the other topics
    max_attempts integer,
    retries_until timestamptz -- a job that has failed before is taken only if it was due by then
);

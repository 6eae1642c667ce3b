-- The outbox. Rows are never deleted: an order's order.paid job is also the record that the order
-- has been settled.

CREATE TABLE paidonce.jobs (
    seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    run_at timestamptz NOT NULL DEFAULT now(),
    leased_until timestamptz, -- set while a poller runs it
    attempts integer NOT NULL DEFAULT 0,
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
);
CREATE INDEX jobs_by_order ON paidonce.jobs (order_id);
CREATE INDEX jobs_due ON paidonce.jobs (run_at) WHERE state = 'pending';

CREATE TABLE paidonce.heartbeats (
    host text PRIMARY KEY,
    beat_at timestamptz NOT NULL
);

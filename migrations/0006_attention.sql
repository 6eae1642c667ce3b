-- What needs a person, and what people did.

CREATE TABLE paidonce.attention_items (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    since timestamptz NOT NULL DEFAULT now(),
    reason text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL, -- the payment, event or job that it is raised once for
    source text,
    payment_id text COLLATE "C",
    order_id text COLLATE "C",
    event_id text COLLATE "C",
    job_seq bigint,
    detail text,
    lookups integer NOT NULL DEFAULT 0, -- how often the provider's API has been asked about it
    lookup_at timestamptz NOT NULL DEFAULT now(),
    -- An item whose cause goes away is deleted. One that a person resolved stays, so that the same
    -- cause does not raise it again.
    resolved_at timestamptz,
    UNIQUE (subject, scope, reason)
);
CREATE INDEX attention_open ON paidonce.attention_items (id) WHERE resolved_at IS NULL;
CREATE INDEX attention_by_order ON paidonce.attention_items (order_id) WHERE order_id IS NOT NULL;

CREATE TABLE paidonce.actions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    done_at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    command text NOT NULL,
    subject text COLLATE "C" NOT NULL, -- the payment, event, job, order or account
    detail text,
    reason text NOT NULL
);
CREATE INDEX actions_by_subject ON paidonce.actions (subject);

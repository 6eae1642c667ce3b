-- What the poller and `migrate` keep up to date.

-- Sums per hour, so that reports need not read every row. They can always be made again.
CREATE TABLE paidonce.delivery_sums (
    hour timestamptz NOT NULL,
    source text NOT NULL,
    decision text NOT NULL,
    deliveries bigint NOT NULL,
    last_at timestamptz NOT NULL
);
CREATE INDEX delivery_sums_by_hour ON paidonce.delivery_sums (hour);

CREATE TABLE paidonce.money_sums (
    hour timestamptz NOT NULL,
    is_prepaid boolean NOT NULL,
    currency text,
    money_in numeric NOT NULL,
    money_out numeric NOT NULL
);
CREATE INDEX money_sums_by_hour ON paidonce.money_sums (hour);

-- How far each chore has got through the rows, by their time.
CREATE TABLE paidonce.marks (
    name text PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT '-infinity',
    rewound_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO paidonce.marks (name) VALUES ('summaries'), ('summaries_redo'), ('bodies'), ('message_text');

-- Roles that `paidonce grant` was run for. An upgrade gives them what its new objects need.
CREATE TABLE paidonce.grantees (
    role text NOT NULL,
    part text NOT NULL CHECK (part IN ('responder', 'console')),
    PRIMARY KEY (role, part)
);

-- A line of `paidonce check`.
CREATE TYPE paidonce.finding AS (
    name text,
    holds boolean,
    is_vital boolean, -- else only a warning
    finding text,
    remedy text
);

-- A line of a timeline.
CREATE TYPE paidonce.happening AS (
    at timestamptz,
    rank integer, -- among those of one transaction
    kind text,
    what text,
    detail text,
    amount numeric,
    currency text,
    event_id text
);

-- Comparisons with the providers' own records: the latest of each kind per source.

CREATE TABLE paidonce.reconciliations (
    source text COLLATE "C" NOT NULL,
    kind text NOT NULL CHECK (kind IN ('api', 'file')),
    -- Of the last run that reached its end.
    ran_at timestamptz, -- when it began
    differences bigint,
    -- Of a run by API that is under way, or was cut off.
    began_at timestamptz,
    since timestamptz,
    position text,
    found bigint NOT NULL DEFAULT 0,
    error text,
    next_at timestamptz NOT NULL DEFAULT now(), -- when a poller may take it up
    PRIMARY KEY (source, kind)
);

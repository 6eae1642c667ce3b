-- Prepaid balances and the inbox.

-- A balance is the sum of its slots, so that concurrent debits of one account need not queue for
-- one row. The distance to the low-balance threshold is shared out among the slots as headroom: a
-- debit that fits its slot's headroom cannot be the one that crosses the threshold.
CREATE TABLE paidonce.balances (
    account text COLLATE "C" NOT NULL,
    currency text COLLATE "C" NOT NULL,
    slot integer NOT NULL,
    amount numeric NOT NULL,
    headroom numeric, -- NULL: no threshold lies below the balance
    PRIMARY KEY (account, currency, slot)
) WITH (fillfactor = 50);

CREATE TABLE paidonce.thresholds (
    currency text COLLATE "C" PRIMARY KEY,
    amount numeric NOT NULL
);

-- Reversals that arrived before the credit or debit that they take back.
CREATE TABLE paidonce.early_reversals (
    item_id text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL, -- of the original: credit or debit
    event_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (item_id, scope, kind)
);

CREATE TABLE paidonce.inbox (
    message_id text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    source text NOT NULL,
    event_id text COLLATE "C" NOT NULL, -- the first that told of it
    created_at timestamptz NOT NULL DEFAULT now(),
    account text COLLATE "C",
    status text NOT NULL,
    sender text,
    recipient text,
    text text,
    erased boolean NOT NULL DEFAULT false, -- the three above are gone, and must not come back
    PRIMARY KEY (message_id, scope)
);
CREATE INDEX inbox_by_time ON paidonce.inbox (created_at);
CREATE INDEX inbox_by_account ON paidonce.inbox (account, created_at);

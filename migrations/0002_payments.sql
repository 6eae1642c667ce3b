-- Payments, and what is known of the shop's orders.

CREATE TABLE paidonce.payments (
    payment_id text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    source text NOT NULL,
    state text NOT NULL,        -- only ever rises: pending, failed, paid
    reference text COLLATE "C", -- the order as the provider names it
    is_foreign boolean NOT NULL DEFAULT false,
    waiting_since timestamptz,  -- paid and referenced, and the order not found so far

    order_id text COLLATE "C",  -- the order's own id, once the paid payment has found it
    matched_at timestamptz,
    owed numeric,               -- the order's amount at that moment
    fit text,                   -- exact, over, accepted (these suffice); short, currency

    account text COLLATE "C",   -- that it tops up, in place of an order
    credited_through bigint,    -- its last ledger entry that the account's balance includes

    paid_event text COLLATE "C",
    paid_at timestamptz,        -- the earliest that the provider stated
    amount numeric,
    currency text,
    amount_basis text,          -- set once the payment is booked
    refunded numeric NOT NULL DEFAULT 0,
    reversed boolean NOT NULL DEFAULT false,
    PRIMARY KEY (payment_id, scope)
);
CREATE INDEX payments_by_order ON paidonce.payments (order_id);
CREATE INDEX payments_unmatched ON paidonce.payments (reference) WHERE order_id IS NULL AND reference IS NOT NULL;
CREATE INDEX payments_by_account ON paidonce.payments (account) WHERE account IS NOT NULL;

-- Refunds, disputes and reversals, each once. A payment's totals are derived from these.
CREATE TABLE paidonce.payment_facts (
    payment_id text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    fact text COLLATE "C" NOT NULL,
    item_id text COLLATE "C" NOT NULL,
    event_id text COLLATE "C" NOT NULL,
    occurred_at timestamptz,
    amount numeric CHECK (amount >= 0 AND amount <> 'NaN'),
    currency text,
    PRIMARY KEY (payment_id, scope, fact, item_id)
);

-- Settled orders whose money has all gone back, with the state to return to if that is undone.
CREATE TABLE paidonce.refunded_orders (
    order_id text COLLATE "C" PRIMARY KEY,
    previous_state text
);

-- A row of the shop's orders table, in the terms of this schema.
CREATE TYPE paidonce.shop_order AS (
    id text,
    state text,
    is_payable boolean,
    is_paid boolean,
    is_refunded boolean,
    amount numeric, -- in major units
    currency text
);

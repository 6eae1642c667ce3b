-- The watchdog, and what shops with a gateway of their own need besides.

-- While paidonce only watches: the shop's view of each order, and how that compares with its money.
CREATE TABLE paidonce.watched_orders (
    order_id text COLLATE "C" PRIMARY KEY,
    state text,                 -- in the shop's own word
    stance text,                -- what that means; NULL if the shop has no such order. watchdog/difference.sql has them
    total numeric,
    refunded numeric,           -- NULL if the shop cannot say
    currency text,
    is_old boolean NOT NULL DEFAULT false, -- paid before paidonce watched, so its money may be unknown

    -- Only if a shop's source has reported it.
    source text,
    shop_key text COLLATE "C",  -- its id in the shop's API
    gateway text,
    paid_by text COLLATE "C",   -- the provider's id for its payment or charge
    changed_at timestamptz,     -- by the shop's clock
    noted_at timestamptz,
    announced_at timestamptz,   -- by its latest webhook

    unannounced_since timestamptz, -- it has money, and no webhook of the shop's has named it
    difference text,            -- in words; NULL if the two sides agree
    gist text,                  -- the same for as long as the difference is the same one
    waits_since timestamptz     -- for its next look; NULL if they agree, or a person has resolved it
);
CREATE INDEX watched_by_key ON paidonce.watched_orders (shop_key) WHERE shop_key IS NOT NULL;
CREATE INDEX watched_by_payment ON paidonce.watched_orders (paid_by) WHERE paid_by IS NOT NULL;
CREATE INDEX watched_announced ON paidonce.watched_orders (announced_at) WHERE announced_at IS NOT NULL;
CREATE INDEX watched_unannounced ON paidonce.watched_orders (unannounced_since) WHERE unannounced_since IS NOT NULL;
CREATE INDEX watched_waiting ON paidonce.watched_orders (waits_since) WHERE waits_since IS NOT NULL;

-- The orders to compare again. Rows are only added on a payment's path, so that nothing waits for a lock.
CREATE TABLE paidonce.watch_queue (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_id text COLLATE "C" NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now()
);

-- What the providers have reported of one order.
CREATE TYPE paidonce.order_money AS (
    payments integer,
    standing integer,     -- those of them that have not gone back in full
    paid numeric,
    refunded numeric,
    charged_back numeric,
    least_worth numeric,  -- what is left before chargebacks, at its lowest and highest reading
    most_worth numeric,
    currencies text[],    -- of what is left
    lacks_amount boolean,
    is_disputed boolean,
    is_imported boolean,  -- all of it is history
    matched_at timestamptz
);

ALTER TABLE paidonce.installation
    ADD agree_within interval NOT NULL DEFAULT '30 minutes',
    ADD watch_rules jsonb; -- the settings by which watched_orders were compared
-- When the orders table was last swept. Its row is also the lock of whoever compares.
INSERT INTO paidonce.marks (name) VALUES ('watch');

ALTER TYPE paidonce.event
    ADD ATTRIBUTE shop_order jsonb, -- an order as a shop's source reports it
    ADD ATTRIBUTE charge_id text;   -- the provider's other id for the payment
ALTER TYPE paidonce.ordinary_event ADD ATTRIBUTE charge_id text;
ALTER TABLE paidonce.event_log ADD charge_id text;

DROP FUNCTION IF EXISTS paidonce.watch_disagreements, paidonce.order_put;

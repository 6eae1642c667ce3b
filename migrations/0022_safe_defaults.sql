-- What it takes to fail closed.

ALTER TABLE paidonce.payments
    ADD is_found boolean, -- a reconciliation reported it as paid, so it waits for no order
    ADD is_early boolean; -- it came before its order, and has not yet proved to be that order's by its amount
UPDATE paidonce.payments SET is_early = true WHERE waiting_since IS NOT NULL;
CREATE INDEX payments_foreign ON paidonce.payments (payment_id) WHERE is_foreign;

ALTER TYPE paidonce.event
    ADD ATTRIBUTE is_found boolean, -- by a reconciliation
    ADD ATTRIBUTE names text[];     -- the provider's ids in an event that no rule has read

-- A person has had the order fulfilled although this much was charged back.
ALTER TABLE paidonce.settlements ADD waived numeric;

-- The columns of the orders table that the mapping was bound to, each with its type.
ALTER TABLE paidonce.installation ADD order_columns jsonb;

-- The payments and subscriptions whose events keep no body, also those that are still to come.
CREATE TABLE paidonce.erasures (
    id text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    PRIMARY KEY (id, scope)
);

-- stray_entries and money_sums now have the ledger up to an entry, and not up to a time that a clock may have got
-- wrong. money_sums goes by when the money moved. The poller fills both anew.
ALTER TABLE paidonce.marks ADD entry_id bigint;
UPDATE paidonce.marks SET name = 'ledger', entry_id = 0 WHERE name = 'stray_entries';
DELETE FROM paidonce.stray_entries;
DELETE FROM paidonce.money_sums;
DROP VIEW IF EXISTS paidonce.money_hours;
DROP FUNCTION IF EXISTS paidonce.strays_collect, paidonce.strays_collected_until, paidonce.money_summed, paidonce.erase,
                        paidonce.erase_bodies, paidonce.orders_check_no_amount, paidonce.job_revive,
                        paidonce.check_amounts, paidonce.check_backlog;

-- While this mark stands, the poller looks for orders that are held or left unpaid, and have no item to say so.
INSERT INTO paidonce.marks (name, at) SELECT 'orders_unreviewed', now() FROM paidonce.installation;

-- What providers state beside a payment's amount.

ALTER TYPE paidonce.event
    ADD ATTRIBUTE tax numeric,      -- within the amount
    ADD ATTRIBUTE is_tax_withheld boolean,
    ADD ATTRIBUTE discount numeric, -- that was taken off before the tax
    ADD ATTRIBUTE reason text,      -- the provider's, as for a dispute
    ADD ATTRIBUTE deadline text,    -- for answering a dispute, in RFC 3339
    ADD ATTRIBUTE series text,      -- what a payment shares with its renewals
    ADD ATTRIBUTE aliases text[],   -- ids that it shares with another report of the same payment
    ADD ATTRIBUTE is_unlisted boolean; -- its provider file does not know it
ALTER TYPE paidonce.ordinary_event ADD ATTRIBUTE tax numeric, ADD ATTRIBUTE is_tax_withheld boolean;

ALTER TABLE paidonce.payments
    ADD tax numeric,
    ADD is_tax_withheld boolean; -- the provider keeps the tax, and pays it itself

-- proration: it pays for the rest of a period. maybe_first: it does not say whether it began its subscription.
ALTER TYPE paidonce.billing ADD ATTRIBUTE invoice_is text;
ALTER TABLE paidonce.invoices ADD invoice_is text;

-- Names under which a provider may report a payment again, or its renewals.
CREATE TABLE paidonce.payment_aliases (
    alias text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL, -- `series`; `id` for an id that a report went by; else the kind of that report
    payment_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (alias, scope, kind, payment_id)
);
CREATE INDEX payment_aliases_by_payment ON paidonce.payment_aliases (payment_id);

DROP FUNCTION IF EXISTS paidonce.event_facts;

-- What an application has paid for in advance, with paidonce.spend.

CREATE TABLE paidonce.spends (
    message_id text COLLATE "C" PRIMARY KEY,
    account text COLLATE "C" NOT NULL,
    scope text COLLATE "C" NOT NULL, -- of its debit
    amount numeric NOT NULL,         -- what the message costs: the application's price, until the provider states one
    currency text NOT NULL,
    charged_in text COLLATE "C",     -- the scope of the provider's charge, once that has come
    is_reversed boolean NOT NULL DEFAULT false
);

-- The source under which they are booked. NULL if none reports debits.
ALTER TABLE paidonce.installation ADD spend_source text;

-- `paidonce reset` has emptied it at some time.
ALTER TABLE paidonce.installation ADD was_reset boolean NOT NULL DEFAULT false;

-- The plan that the subscription was on, for the invoices that name none.
ALTER TABLE paidonce.subscription_periods ADD plan text;

DROP FUNCTION IF EXISTS paidonce.account_write_entry;
DROP PROCEDURE IF EXISTS paidonce.install_settings;

ALTER TABLE paidonce.grantees
    DROP CONSTRAINT grantees_part_check,
    ADD CONSTRAINT grantees_part_check CHECK (part IN ('responder', 'console', 'operator', 'application'));

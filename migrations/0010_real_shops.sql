-- For shops that move in, and for the SQL settings of [orders].

ALTER TABLE paidonce.payments
    -- It was paid while paidonce only watched, or came from an import of the past, and so fulfils nothing.
    ADD is_observed boolean NOT NULL DEFAULT false,
    -- The latest news of it came from such an import, and so asks nobody and changes no order.
    ADD is_silent boolean NOT NULL DEFAULT false;

-- Its payments were only observed: it has no job.
ALTER TABLE paidonce.settlements ADD is_observed boolean NOT NULL DEFAULT false;

ALTER TYPE paidonce.event ADD ATTRIBUTE is_history boolean;

-- The `payment` that set_paid and set_refunded may use.
CREATE TYPE paidonce.shop_payment AS (id text, amount numeric, currency text, time timestamptz);

-- What an order stands on: one payment, or parts. The last of them speaks for all, and has their sum as its amount.
CREATE TYPE paidonce.cover AS (paid_by text[], payer paidonce.payments);

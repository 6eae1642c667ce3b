-- What the console needs in order to search, to act, and to notice a stopped poller. No table that is large is read.

-- Further ids that lead to a payment, such as its charge's, session's or refund's. The poller collects them, so they
-- cost a payment nothing.
CREATE TABLE paidonce.aliases (
    alias text COLLATE "C" NOT NULL,
    payment_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (alias, payment_id)
);
INSERT INTO paidonce.marks (name) VALUES ('aliases');

-- The key that the console signs its forms with.
CREATE TABLE paidonce.form_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    key text NOT NULL
);
DO $$
BEGIN
    INSERT INTO paidonce.form_key (key) VALUES (gen_random_uuid()::text || gen_random_uuid()::text);
EXCEPTION WHEN undefined_function THEN -- PostgreSQL 12, whose random() also starts from a strong seed
    INSERT INTO paidonce.form_key (key) VALUES (md5(random()::text || random()::text || clock_timestamp()::text));
END $$;

-- Forms that have been confirmed, for as long as they could be sent again.
CREATE TABLE paidonce.spent_forms (
    token text COLLATE "C" PRIMARY KEY,
    spent_at timestamptz NOT NULL DEFAULT now()
);

ALTER TABLE paidonce.grantees
    DROP CONSTRAINT grantees_part_check,
    ADD CONSTRAINT grantees_part_check CHECK (part IN ('responder', 'console', 'operator'));

-- Of the subject: empty for an order, and NULL where it was not recorded.
ALTER TABLE paidonce.actions ADD scope text COLLATE "C";
DROP FUNCTION IF EXISTS paidonce.action_log(text, text, text, text, text), paidonce.timeline_of_people(text, text);

-- How soon a poller that runs as a service will be heard from again. NULL for one that cron starts.
ALTER TABLE paidonce.heartbeats ADD next_within interval;

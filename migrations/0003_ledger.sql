-- What money moved. Entries never change and hold no personal data.

CREATE TABLE paidonce.ledger_entries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    booked_at timestamptz NOT NULL DEFAULT now(),
    occurred_at timestamptz NOT NULL,
    source text NOT NULL,
    scope text COLLATE "C" NOT NULL,
    event_id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    subject text COLLATE "C" NOT NULL,   -- the payment, or with an account the credit or debit
    operation text COLLATE "C" NOT NULL, -- which of the subject's movements: a fact, and its item
    account text COLLATE "C",
    amount numeric,
    currency text,
    amount_basis text NOT NULL,
    CONSTRAINT one_entry_per_event UNIQUE (event_id, scope),
    CONSTRAINT one_entry_per_operation UNIQUE (subject, scope, operation)
);
CREATE INDEX ledger_by_time ON paidonce.ledger_entries (booked_at);
CREATE INDEX ledger_by_account ON paidonce.ledger_entries (account, booked_at) WHERE account IS NOT NULL;

CREATE FUNCTION paidonce.ledger_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'the ledger is append-only: % is refused', TG_OP USING HINT = 'Correct an entry with a new one.';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON paidonce.ledger_entries
FOR EACH STATEMENT EXECUTE FUNCTION paidonce.ledger_refuse();

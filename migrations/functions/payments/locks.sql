-- What a transaction that books money needs.
--
-- Locks are taken in this order: the payment; its balance lines; the event; the message and its charge, or the invoice
-- and its subscription; the order or the account; the settlement; the runs.

-- Locks a payment, order, credit, debit or account, whether or not it has a row yet, until the transaction ends.
-- Like many functions here it returns a value only because PL/pgSQL assigns much more cheaply than it PERFORMs.
CREATE OR REPLACE FUNCTION paidonce.lock_subject(p_scope text, p_subject text) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended(p_scope || ' ' || p_subject, 0)) IS NOT NULL
$$;

-- Likewise, but gives false where that would mean waiting.
CREATE OR REPLACE FUNCTION paidonce.try_lock_subject(p_scope text, p_subject text) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_try_advisory_xact_lock(hashtextextended(p_scope || ' ' || p_subject, 0))
$$;

-- Locks and returns a payment; all NULL if there is none.
CREATE OR REPLACE FUNCTION paidonce.payment_lock(p_scope text, p_payment_id text) RETURNS paidonce.payments
LANGUAGE plpgsql AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject(p_scope, p_payment_id);
BEGIN
    RETURN (SELECT payment FROM paidonce.payments payment WHERE payment_id = p_payment_id AND scope = p_scope);
END $$;

-- As a function's SET clause, this would be undone before the commit.
CREATE OR REPLACE FUNCTION paidonce.commit_durably() RETURNS void LANGUAGE sql AS $$
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'
$$;

-- Locks a payment, credit, debit or account, whether or not it has a row yet, until the
-- transaction ends. It returns a value since PL/pgSQL assigns much more cheaply than it PERFORMs.
CREATE OR REPLACE FUNCTION paidonce.lock_subject(p_scope text, p_subject text) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended(p_scope || ' ' || p_subject, 0)) IS NOT NULL
$$;

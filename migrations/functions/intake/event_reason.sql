-- Why an event, as such, needs a person; NULL if it does not.
CREATE OR REPLACE FUNCTION paidonce.event_reason(e paidonce.event) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN e.verdict IN ('unreadable', 'wrong_mode') THEN e.verdict
                WHEN 'lookup' = ANY (e.facts) THEN 'lookup'
                WHEN 'review' = ANY (e.facts) THEN 'review' END
$$;

-- Records a run that has reached its end. The next by API is due in a day.
CREATE OR REPLACE FUNCTION paidonce.reconcile_end(p_source text, p_kind text, p_differences bigint) RETURNS void LANGUAGE sql AS $$
    INSERT INTO paidonce.reconciliations AS r (source, kind, ran_at, differences) VALUES (p_source, p_kind, now(), p_differences)
    ON CONFLICT (source, kind) DO UPDATE
    SET ran_at = coalesce(r.began_at, now()), differences = p_differences, next_at = now() + interval '1 day',
        began_at = NULL, since = NULL, position = NULL, found = 0, error = NULL
$$;

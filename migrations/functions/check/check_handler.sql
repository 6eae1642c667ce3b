-- Whether a `sql` handler's function can be called.
CREATE OR REPLACE FUNCTION paidonce.check_handler(p_name text, p_function text) RETURNS paidonce.finding LANGUAGE sql STABLE AS $$
    SELECT 'handler', callable, true, format('%s %s call %s(jsonb)', p_name, CASE WHEN callable THEN 'can' ELSE 'cannot' END, p_function),
           'create that function, and grant EXECUTE on it to ' || current_user
    FROM (SELECT has_function_privilege(to_regprocedure(p_function || '(jsonb)'), 'EXECUTE') IS TRUE) AS _ (callable)
$$;

-- The wait after that many failures: 5 s, doubling up to 6 h, give or take a fifth.
CREATE OR REPLACE FUNCTION paidonce.job_backoff(p_failures integer) RETURNS interval LANGUAGE sql AS $$
    SELECT least(interval '5 seconds' * 2 ^ least(p_failures - 1, 20), interval '6 hours') * (0.8 + 0.4 * random())
$$;

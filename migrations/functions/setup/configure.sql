-- Takes over the settings that SQL needs. `migrate` and every pass of the poller call it.
CREATE OR REPLACE PROCEDURE paidonce.configure(p_settings jsonb) LANGUAGE plpgsql AS $$
DECLARE
    v_wait_for interval := make_interval(secs => (p_settings->>'wait_for')::bigint);
BEGIN
    UPDATE paidonce.installation SET wait_for = v_wait_for WHERE wait_for <> v_wait_for;

    IF (SELECT coalesce(jsonb_object_agg(currency, amount), '{}') FROM paidonce.thresholds) <>
       (SELECT coalesce(jsonb_object_agg(key, value::numeric), '{}') FROM jsonb_each_text(p_settings->'low_balance')) THEN
        LOCK paidonce.balances IN EXCLUSIVE MODE;
        DELETE FROM paidonce.thresholds;
        INSERT INTO paidonce.thresholds SELECT key, value::numeric FROM jsonb_each_text(p_settings->'low_balance');
        UPDATE paidonce.balances SET headroom = 0; -- each account's next debit shares it out afresh
    END IF;
END $$;

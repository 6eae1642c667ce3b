-- Drops at once what may be personal about an order or an account, and counts it. Keys and the
-- ledger stay, so a replay is still a duplicate.
CREATE OR REPLACE FUNCTION paidonce.erase(p_kind text, p_id text, OUT bodies bigint, OUT messages bigint, OUT outputs bigint)
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM paidonce.subjects_of(p_kind, p_id)) AND
       NOT EXISTS (SELECT FROM paidonce.attention_items WHERE p_kind = 'order' AND order_id = p_id) THEN
        RAISE 'nothing is stored about % %', p_kind, p_id USING ERRCODE = 'PO002';
    END IF;
    bodies := paidonce.erase_bodies(p_kind, p_id);

    UPDATE paidonce.inbox SET sender = NULL, recipient = NULL, text = NULL, erased = true
    WHERE p_kind = 'account' AND account = p_id AND NOT erased;
    GET DIAGNOSTICS messages = ROW_COUNT;

    UPDATE paidonce.job_attempts SET output = NULL
    WHERE output IS NOT NULL AND job_seq IN (
        SELECT seq FROM paidonce.jobs
        WHERE (scope, subject) IN (SELECT * FROM paidonce.subjects_of(p_kind, p_id))
           OR (subject = p_id AND topic = CASE p_kind WHEN 'order' THEN 'order.paid' ELSE 'account.low' END));
    GET DIAGNOSTICS outputs = ROW_COUNT;
END $$;

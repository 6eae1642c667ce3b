-- Drops the raw bodies of an order's or an account's events, and counts them. Events that no rule
-- read are tied to nothing, so they go if they quote the id. A batch's body goes as a whole.
CREATE OR REPLACE FUNCTION paidonce.erase_bodies(p_kind text, p_id text) RETURNS bigint LANGUAGE sql AS $$
    WITH concerned AS (
        SELECT event_id, body_with, scope FROM paidonce.event_log
        WHERE (scope, subject) IN (SELECT * FROM paidonce.subjects_of(p_kind, p_id))
           OR (p_kind = 'account' AND account = p_id)
           OR (p_kind = 'order' AND (scope, event_id) IN (SELECT scope, event_id FROM paidonce.attention_items WHERE order_id = p_id))
           OR CASE WHEN decision IN ('ignored', 'wrong_mode') THEN position(convert_to(to_json(p_id)::text, 'UTF8') IN body) > 0 END
    ), erased AS (
        UPDATE paidonce.event_log SET body = NULL
        WHERE body IS NOT NULL AND (event_id, scope) IN (SELECT coalesce(body_with, event_id), scope FROM concerned)
        RETURNING 1
    )
    SELECT count(*) FROM erased
$$;

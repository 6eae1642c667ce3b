-- Drops one batch of raw bodies from before p_until, and returns whether there may be more. It
-- spares those that an open item of `attention` may need for `reprocess`.
CREATE OR REPLACE FUNCTION paidonce.forget_bodies(p_until timestamptz) RETURNS boolean
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    v_from timestamptz := paidonce.sweep_start('bodies');
    v_to timestamptz := (SELECT received_at FROM paidonce.event_log WHERE received_at > v_from AND received_at <= p_until
                         ORDER BY received_at OFFSET 499 LIMIT 1);
BEGIN
    IF (v_from < p_until) IS NOT TRUE THEN
        RETURN false;
    END IF;
    UPDATE paidonce.event_log SET body = NULL
    WHERE received_at > v_from AND received_at <= coalesce(v_to, p_until) AND body IS NOT NULL
      AND (event_id, scope) NOT IN (
          SELECT coalesce(e.body_with, e.event_id), e.scope
          FROM paidonce.attention_items a JOIN paidonce.event_log e ON e.event_id = a.event_id AND e.scope = a.scope
          WHERE a.resolved_at IS NULL AND a.reason IN ('unreadable', 'review'));
    UPDATE paidonce.marks SET at = coalesce(v_to, p_until) WHERE name = 'bodies';
    RETURN v_to IS NOT NULL;
END $$;

-- Takes one open item of these sources that the provider's API may settle. Each is tried eight
-- times at most, over about four days; it is a person's to resolve all along.
CREATE OR REPLACE FUNCTION paidonce.lookup_claim(p_sources jsonb)
RETURNS TABLE (id bigint, source text, reason text, object text) LANGUAGE sql AS $$
    UPDATE paidonce.attention_items a SET lookups = lookups + 1, lookup_at = now() + interval '1 minute' * 4 ^ lookups
    WHERE a.id = (
        SELECT i.id FROM paidonce.attention_items i
        WHERE i.resolved_at IS NULL AND p_sources ? i.source AND i.lookups < 8 AND i.lookup_at <= now()
          AND (i.reason IN ('lookup', 'refund_mismatch') OR
               (i.reason = 'unknown_order' AND EXISTS (SELECT FROM paidonce.payments p
                                                       WHERE p.payment_id = i.payment_id AND p.scope = i.scope AND p.reference IS NULL)))
        ORDER BY i.id LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING a.id, a.source, a.reason,
        CASE a.reason WHEN 'lookup' THEN (SELECT e.item_id FROM paidonce.event_log e WHERE e.event_id = a.event_id AND e.scope = a.scope)
                      ELSE a.payment_id END
$$;

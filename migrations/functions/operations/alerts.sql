-- What the poller's alerts ask of the database. lib/operations/conditions.c has the conditions themselves.

-- The items of attention that no alert has named yet, per condition: their ids, and the first few in words.
CREATE OR REPLACE FUNCTION paidonce.alert_news() RETURNS TABLE (condition text, ids bigint[], news text)
LANGUAGE sql STABLE SET jit = off AS $$
    SELECT condition, ids, format('New: %s%s', (
               SELECT string_agg(concat(reason, ' of order ' || order_id, ' (', left(cause, 200), ')'), '; '
                                 ORDER BY id)
               FROM paidonce.attention WHERE id = ANY (ids[1:3])),
           CASE WHEN cardinality(ids) > 3 THEN format('; and %s more', cardinality(ids) - 3) END)
    FROM (SELECT CASE reason WHEN 'dead_job' THEN 'dead_jobs' ELSE 'attention' END, array_agg(id ORDER BY id)
          FROM paidonce.attention_items item
          WHERE resolved_at IS NULL AND NOT is_alerted AND EXISTS (SELECT FROM paidonce.attention WHERE id = item.id)
          GROUP BY 1) AS _ (condition, ids)
$$;

-- An alert that names these items is on its way. One that a payment has locked is named again by the next alert.
CREATE OR REPLACE FUNCTION paidonce.alert_note(p_ids bigint[]) RETURNS void LANGUAGE sql AS $$
    UPDATE paidonce.attention_items SET is_alerted = true
    WHERE id IN (SELECT id FROM paidonce.attention_items WHERE id = ANY (p_ids) AND resolved_at IS NULL
                 FOR UPDATE SKIP LOCKED)
$$;

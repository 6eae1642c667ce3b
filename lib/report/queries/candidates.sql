-- What $1 may be the id of, where nothing has exactly that id; the closest first. An event is left out beside an order
-- or a payment, which many providers name their events after.
WITH found AS (
    SELECT * FROM paidonce.search($1)
    UNION
    SELECT 'order', o.id, o.id FROM paidonce.letter_cases($1) spelling, paidonce.order_find(spelling) o
    WHERE o.id IS NOT NULL
)
SELECT id, (array_agg(kind ORDER BY array_position('{order,subscription,account,message,payment,event,job}', kind)))[1]
           AS kind,
       nullif(min(found_as), id) AS alias, bool_or(lower(found_as) = lower($1)) AS is_whole
FROM found WHERE kind <> 'event' OR NOT EXISTS (SELECT FROM found WHERE kind IN ('order', 'payment'))
GROUP BY id ORDER BY is_whole DESC, id COLLATE "C" LIMIT 21

-- Each source's repeats within the $1 seconds up to its latest delivery. Silence therefore changes nothing.
SELECT source, (SELECT count(*) FROM paidonce.redeliveries repeat
                WHERE received_at > latest.at - make_interval(secs => $1) AND received_at <= latest.at
                  AND repeat.source = latest.source AND decision = 'duplicate') AS duplicates
FROM (SELECT source, max(last_at) AS at FROM paidonce.delivery_hours WHERE hour <= now() GROUP BY source) latest
WHERE paidonce.source_is_in_use(source, false)
  AND source IS DISTINCT FROM paidonce.watch_shop() -- which sends the same body for several topics

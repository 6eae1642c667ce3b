-- Each source whose notices wait, or have ever been fetched.
SELECT source, coalesce(n.waiting, 0) AS waiting, n.oldest_age_s, n.overdue_s, coalesce(n.failing, 0) AS failing,
       n.error, paidonce.notices_are_flooded(source) AS is_flooded, coalesce(l.fetches, 0) AS fetches,
       coalesce(l.dropped, 0) AS dropped, paidonce.utc(l.dropped_at) AS dropped_at
FROM (SELECT source, count(*) AS waiting, count(failing_since) AS failing,
             floor(extract(epoch FROM now() - min(noticed_at)))::bigint AS oldest_age_s,
             greatest(floor(extract(epoch FROM now() - min(due_at))), 0)::bigint AS overdue_s,
             (array_agg(error ORDER BY failing_since DESC) FILTER (WHERE error IS NOT NULL))[1] AS error
      FROM paidonce.notices GROUP BY source) n
FULL JOIN (SELECT source, sum(fetches)::bigint AS fetches, sum(dropped)::bigint AS dropped,
                  max(dropped_at) AS dropped_at
           FROM paidonce.notice_lanes GROUP BY source) l USING (source)
ORDER BY source

-- The last run of each kind per source, while it is recent, or until a later run has gone well.
SELECT source, kind, paidonce.utc(ran_at) AS ran_at, differences, error,
       (SELECT string_agg(list, ', ' ORDER BY list) FROM jsonb_object_keys(unread) list) AS unread
FROM paidonce.reconciliations
WHERE ran_at > now() - interval '2 days'
   OR ((differences > 0 OR error IS NOT NULL OR unread <> '{}') AND paidonce.source_is_in_use(source, kind = 'api'))
ORDER BY source, kind

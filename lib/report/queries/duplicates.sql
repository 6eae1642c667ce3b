-- Repeats within the last $1 seconds.
SELECT source, count(*) AS duplicates FROM paidonce.redeliveries
WHERE received_at > now() - make_interval(secs => $1) AND decision = 'duplicate' GROUP BY source

-- The ids, with spaces between, of the job $2 or of the order's jobs that are failing. $1 the kind
SELECT CASE $1 WHEN 'job' THEN $2 WHEN 'order' THEN (
    SELECT string_agg(id, ' ' ORDER BY seq) FROM paidonce.outbox
    WHERE order_id = $2 AND state = 'pending' AND paidonce.job_standing(seq, state) = 'failing') END

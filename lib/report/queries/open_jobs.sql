-- The ids, with spaces between, of the job $2 or of the order's jobs that are failing, held or dead, unless an open item
-- has their buttons. $1 the kind
SELECT CASE $1 WHEN 'job' THEN $2 WHEN 'order' THEN (
    SELECT string_agg(id, ' ' ORDER BY seq) FROM paidonce.outbox, paidonce.job_standing(seq, state) standing
    WHERE order_id = $2 AND standing IN ('failing', 'held', 'dead') AND NOT EXISTS (
        SELECT FROM paidonce.attention_items WHERE order_id = $2 AND resolved_at IS NULL
        AND (job_seq = seq OR (reason = 'fulfilment_held' AND standing = 'held')))) END

-- The jobs that this transaction has made. $1 the last job from before it
SELECT topic, order_id, topic = 'order.paid' AS is_fulfilment
FROM paidonce.outbox_jobs WHERE seq > $1 AND created_at = now() ORDER BY seq

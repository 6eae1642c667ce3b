-- The job with the id $1, in the words of a confirmation.
SELECT format('The %s job %s', topic, id) AS about, order_id, paidonce.job_is_unpaid(seq) AS is_unpaid
FROM paidonce.outbox_jobs WHERE id = $1

-- An order's one order.paid job.

CREATE OR REPLACE FUNCTION paidonce.fulfilment_id(p_order_id text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT paidonce.job_id(id, 'order.paid', '', p_order_id, '') FROM paidonce.installation
$$;

-- NULL if there is none, or it was purged.
CREATE OR REPLACE FUNCTION paidonce.fulfilment_job(p_order_id text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_id text COLLATE "default" := paidonce.fulfilment_id(p_order_id);
BEGIN
    RETURN (SELECT seq FROM paidonce.outbox_jobs WHERE id = v_id);
END $$;

-- What on_paid is given: the payload of the job that is about to be made.
CREATE OR REPLACE FUNCTION paidonce.fulfilment_payload(payer paidonce.payments) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    job paidonce.outbox_jobs;
BEGIN
    SELECT paidonce.job_id(id, 'order.paid', '', payer.order_id, ''), 'order.paid', payer.order_id, payer.source,
           payer.paid_event, payer.payment_id, payer.amount, payer.currency
    INTO job.id, job.topic, job.order_id, job.source, job.event_id, job.payment_id, job.amount, job.currency
    FROM paidonce.installation;
    RETURN paidonce.job_members(job, 1);
END $$;

-- An order's one order.paid job.

CREATE OR REPLACE FUNCTION paidonce.fulfilment_id(p_order_id text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT paidonce.job_id_of('order.paid', '', p_order_id, '')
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
    job.id := paidonce.fulfilment_id(payer.order_id);
    job.topic := 'order.paid';
    job.order_id := payer.order_id;
    job.source := payer.source;
    job.event_id := payer.paid_event;
    job.payment_id := payer.payment_id;
    job.amount := payer.amount;
    job.currency := payer.currency;
    RETURN paidonce.job_members(job, 1) || paidonce.charge_payload(job);
END $$;

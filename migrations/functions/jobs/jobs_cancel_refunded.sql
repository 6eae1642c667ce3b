-- A refund cannot cancel a fulfilment that is running. If that attempt fails, this cancels the
-- locked job before the next. The share lock keeps order_restore from missing it.
CREATE OR REPLACE FUNCTION paidonce.jobs_cancel_refunded(p_jobs paidonce.jobs[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    v_seqs bigint[] := ARRAY(
        SELECT j.seq FROM unnest(p_jobs) j
        WHERE j.topic = 'order.paid' AND j.attempts > 0
          AND EXISTS (SELECT FROM paidonce.refunded_orders r WHERE r.order_id = j.order_id FOR SHARE));
BEGIN
    IF v_seqs <> '{}' THEN
        UPDATE paidonce.jobs SET state = 'cancelled' WHERE seq = ANY (v_seqs);
    END IF;
    RETURN v_seqs;
END $$;

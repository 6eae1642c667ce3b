-- A fulfilment is stopped while its order's money is gone: all of it refunded, or any of it charged back. The second is
-- a hold, of which a person is told. Its runs are cancelled, though not by hand, and so come back with the money.

-- Stops or revives the fulfilment of a locked, settled order.
CREATE OR REPLACE FUNCTION paidonce.fulfilment_follow_money(p_order_id text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_job bigint := paidonce.fulfilment_job(p_order_id);
BEGIN
    IF paidonce.fulfilment_must_stop(p_order_id) THEN
        PERFORM paidonce.jobs_cancel(ARRAY[v_job], false);
    ELSE
        UPDATE paidonce.outbox_runs SET state = 'pending', run_at = now(), ended_at = NULL
        WHERE job_seq = v_job AND state = 'cancelled' AND NOT by_hand;
    END IF;
    PERFORM paidonce.hold_flag(p_order_id);
END $$;

-- The lock waits for a refund or a chargeback that is under way.
CREATE OR REPLACE FUNCTION paidonce.fulfilment_must_stop(p_order_id text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    settlement paidonce.settlements := (SELECT stored FROM paidonce.settlements stored
                                        WHERE order_id = p_order_id COLLATE "C" FOR NO KEY UPDATE);
BEGIN
    RETURN NOT settlement.covered OR paidonce.settlement_charged_back(settlement) > coalesce(settlement.waived, 0);
END $$;

-- What has been charged back of the payments that an order stands on.
CREATE OR REPLACE FUNCTION paidonce.settlement_charged_back(settlement paidonce.settlements) RETURNS numeric
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT coalesce(sum(paidonce.payment_charged_back(payment)), 0) FROM paidonce.payments payment
            WHERE order_id = settlement.order_id AND has_facts
              AND paidonce.payment_key(payment) = ANY (settlement.paid_by));
END $$;

-- Whether a chargeback has stopped the job.
CREATE OR REPLACE FUNCTION paidonce.job_is_held(p_seq bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM paidonce.outbox_runs JOIN paidonce.settlements USING (order_id)
                   WHERE job_seq = p_seq AND topic = 'order.paid' AND state = 'cancelled' AND NOT by_hand AND covered);
END $$;

-- Keeps an item open for as long as the order's fulfilment is held.
CREATE OR REPLACE FUNCTION paidonce.hold_flag(p_order_id text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_job bigint := paidonce.fulfilment_job(p_order_id);
BEGIN
    IF NOT paidonce.job_is_held(v_job) THEN
        DELETE FROM paidonce.attention_items WHERE subject = p_order_id AND scope = '' AND reason = 'fulfilment_held';
        RETURN;
    END IF;
    INSERT INTO paidonce.attention_items (reason, scope, subject, source, order_id, detail)
    SELECT 'fulfilment_held', '', p_order_id, source, p_order_id,
           format('money of the order was charged back, so its fulfilment is held; it runs if the dispute is won, '
                  'or after `paidonce retry %s`', id)
    FROM paidonce.outbox_jobs WHERE seq = v_job
    ON CONFLICT DO NOTHING;
END $$;

-- A person has a held job run all the same. Returns whether it was one.
CREATE OR REPLACE FUNCTION paidonce.hold_waive(p_seq bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_order_id text := (SELECT order_id FROM paidonce.outbox_jobs WHERE seq = p_seq);
BEGIN
    IF NOT paidonce.job_is_held(p_seq) THEN
        RETURN false;
    END IF;
    UPDATE paidonce.settlements settlement SET waived = paidonce.settlement_charged_back(settlement)
    WHERE order_id = v_order_id;
    UPDATE paidonce.outbox_runs SET forgiven = attempts WHERE job_seq = p_seq AND state = 'cancelled';
    PERFORM paidonce.fulfilment_follow_money(v_order_id);
    RETURN true;
END $$;

-- A dispute has a deadline, and a chargeback takes money away. Where no handler hears of them, a person does.

-- Opens and closes the items `dispute` and `chargeback` of a locked payment that has been saved and booked. A handler
-- that was told of a dispute also answers for its chargeback.
CREATE OR REPLACE FUNCTION paidonce.disputes_flag(payment paidonce.payments, totals paidonce.totals,
                                                  p_news paidonce.payment_facts[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_dispute_is_taken boolean := 'dispute' = ANY (totals.kinds) AND paidonce.topic_is_taken('payment.disputed');
    v_reasons text[] := CASE WHEN payment.is_foreign OR v_dispute_is_taken THEN '{}' ELSE ARRAY[
        CASE WHEN paidonce.payment_is_disputed(payment) THEN 'dispute' END,
        CASE WHEN paidonce.payment_charged_back(payment) > 0 AND NOT paidonce.topic_is_taken('payment.charged_back') AND
                  EXISTS (SELECT FROM paidonce.payment_facts
                          WHERE payment_id = payment.payment_id AND scope = payment.scope AND kind = 'chargeback'
                            AND origin <> 'person') THEN 'chargeback' END] END;
BEGIN
    -- An item that a person has resolved was about an earlier dispute.
    DELETE FROM paidonce.attention_items
    WHERE subject = payment.payment_id AND scope = payment.scope AND reason IN (SELECT kind FROM unnest(p_news))
      AND reason = ANY (v_reasons) AND resolved_at IS NOT NULL;
    PERFORM paidonce.attention_sync(payment, '{dispute,chargeback}', v_reasons);
END $$;

-- Whether the event's dispute has an earlier chargeback that still stands.
CREATE OR REPLACE FUNCTION paidonce.dispute_was_lost_before(event paidonce.event, payment paidonce.payments)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT paidonce.payment_charged_back(payment) > 0 AND EXISTS (
        SELECT FROM paidonce.payment_facts
        WHERE payment_id = payment.payment_id AND scope = payment.scope AND kind = 'chargeback'
          AND event.item_id IN (item_id, reported_id) AND (occurred_at > event.occurred_at) IS NOT TRUE)
$$;

-- Whether a job of the topic would reach a handler. None is made while paidonce only watches.
CREATE OR REPLACE FUNCTION paidonce.topic_is_taken(p_topic text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT paidonce.topic_is_handled(p_topic) AND NOT paidonce.watch_only()
$$;

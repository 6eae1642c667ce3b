-- The items of attention that follow from a payment alone.

-- Opens and closes them, for a locked payment that has just been saved.
CREATE OR REPLACE FUNCTION paidonce.payment_flag(payment paidonce.payments, stored paidonce.payments,
                                                 totals paidonce.totals, p_facts paidonce.payment_facts[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v_reasons text[] := '{}';
BEGIN
    IF paidonce.watch_only() AND payment.reference IS NOT NULL AND (payment.account, payment.recurrence) IS NULL THEN
        NULL; -- the watchdog compares the order that it names
    ELSIF payment.state <> 'paid' THEN
        IF payment.refunded > 0 OR totals.kinds && '{dispute,chargeback,chargeback_reversed}' OR
           (payment.recurrence <> 'possible' AND paidonce.payment_pays_invoice(payment)) THEN
            v_reasons := '{unknown_payment}';
        END IF;
    ELSIF payment.order_id IS NULL THEN
        IF NOT paidonce.payment_returned(payment) AND (payment.account IS NULL OR payment.amount IS NULL) AND
           coalesce(payment.recurrence, 'possible') = 'possible' THEN
            v_reasons := '{unknown_order}';
        END IF;
    END IF;
    IF payment.has_facts AND paidonce.refunds_mismatch(payment, totals, p_facts) THEN
        v_reasons := v_reasons || '{refund_mismatch}';
    END IF;
    IF totals.kinds && '{payment_reversed,capture_failed,hold_released}' AND payment.state = 'paid' THEN
        PERFORM paidonce.reversals_flag(payment, stored, totals, paidonce.facts_merged(p_facts));
    END IF;
    IF v_reasons = '{}' AND (stored.payment_id IS NULL OR (stored.order_id IS NOT NULL AND NOT stored.has_facts)) THEN
        RETURN true; -- nothing to open, and nothing to close
    END IF;
    RETURN paidonce.attention_sync(payment, '{unknown_order,unknown_payment,refund_mismatch}',
                                   CASE WHEN payment.is_foreign THEN '{}' ELSE v_reasons END);
END $$;

CREATE OR REPLACE FUNCTION paidonce.refunds_mismatch(payment paidonce.payments, totals paidonce.totals,
                                                     p_facts paidonce.payment_facts[])
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    fact paidonce.payment_facts;
BEGIN
    FOREACH fact IN ARRAY p_facts LOOP
        IF fact.currency <> payment.currency AND fact.kind LIKE 'refund%' THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN payment.refunded > payment.amount OR
           (totals.kinds @> '{refund_total,refund_failed}' AND paidonce.refunds_disagree(p_facts, payment.currency));
END $$;

-- Shows a provider's reversal once; a released hold unless a part of it was captured; and each failed capture until
-- others have made up for it. A failure under an id of its own may be that of a capture which seems to stand.
CREATE OR REPLACE FUNCTION paidonce.reversals_flag(payment paidonce.payments, stored paidonce.payments,
                                                   totals paidonce.totals, p_merged paidonce.payment_facts[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    fact paidonce.payment_facts;
    v_has_captures boolean := 'captured' = ANY (totals.kinds);
    v_is_made_up boolean := v_has_captures AND NOT payment.reversed AND
        payment.amount >= coalesce(totals.covers_most, payment.covers_most) AND
        (payment.fit IN ('exact', 'over') AND payment.amount < payment.owed) IS NOT TRUE AND NOT EXISTS (
            SELECT FROM unnest(p_merged) WHERE kind IN ('captured', 'capture_failed')
            GROUP BY item_id HAVING bool_and(kind = 'capture_failed'));
BEGIN
    FOR fact IN
        SELECT * FROM unnest(p_merged)
        WHERE kind IN ('capture_failed', 'hold_released') OR (
            payment.reversed AND stored.reversed IS NOT TRUE AND origin <> 'person' AND (kind, event_id) = (
                SELECT kind, event_id FROM unnest(p_merged) reversal
                WHERE paidonce.fact_reverses(reversal, totals) ORDER BY paidonce.fact_time(reversal) LIMIT 1))
    LOOP
        IF (CASE fact.kind WHEN 'capture_failed' THEN v_is_made_up WHEN 'hold_released' THEN v_has_captures END) THEN
            DELETE FROM paidonce.attention_items
            WHERE subject = fact.event_id AND scope = fact.scope AND reason = 'payment_reversed'
              AND resolved_at IS NULL;
        ELSIF NOT (payment.is_foreign OR payment.is_silent) THEN
            PERFORM paidonce.attention_raise(
                paidonce.event_recall(fact.scope, fact.event_id, fact.payment_id), 'payment_reversed', CASE fact.kind
                    WHEN 'payment_reversed' THEN 'the provider took the payment back'
                    WHEN 'hold_released' THEN 'the authorisation that counted as paid was cancelled, or expired'
                    ELSE format('a capture of %s %s failed; see whether the provider has collected it again',
                                fact.amount, fact.currency) END);
        END IF;
    END LOOP;
END $$;

-- Whether a paid invoice names the payment.
CREATE OR REPLACE FUNCTION paidonce.payment_pays_invoice(payment paidonce.payments) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM paidonce.invoice_payments link WHERE payment_id = payment.payment_id AND scope = payment.scope
        AND (SELECT is_paid FROM paidonce.invoices WHERE invoice_id = link.invoice_id AND scope = link.scope));
END $$;

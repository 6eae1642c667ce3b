-- What an item of attention means, and what to do about it.
--
-- What a list calls for each item is PL/pgSQL. An SQL function that calls others has those planned anew at every call.

-- Why an item is open, in a sentence. Its payment may be all NULL.
CREATE OR REPLACE FUNCTION paidonce.attention_cause(item paidonce.attention_items, payment paidonce.payments,
                                                    p_wait_for interval) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    money text := payment.amount || coalesce(' ' || payment.currency, '');
    what text := coalesce(money, 'a payment');
    taken numeric := paidonce.payment_charged_back(payment);
BEGIN
    RETURN concat(CASE item.reason
        WHEN 'unknown_order' THEN what || CASE
            WHEN payment.reference IS NULL AND payment.recurrence IS NOT NULL
                 THEN ' names no order, and no subscription claims it'
            WHEN payment.reference IS NULL THEN ' names no order'
            WHEN payment.waiting_since > now() - p_wait_for THEN ' waits for its order to appear'
            WHEN payment.is_found THEN ' was found by a reconciliation, and names an order that did not exist then;' ||
                                       ' an order that has that id now may be another buyer''s'
            ELSE ' names an order that did not appear in time' END
        WHEN 'amount_mismatch' THEN what || CASE payment.fit
            WHEN 'short' THEN concat(' is less than the order''s ', payment.owed, CASE WHEN payment.is_early THEN
                '; it came before the order, so it counts only with parts that make up the total exactly' END)
            WHEN 'doubtful' THEN concat(' is more than the order''s ', payment.owed,
                                        ', and came before the order, which may be another buyer''s with the same id')
            WHEN 'unpriced' THEN ' cannot be checked, since the order has no total or no currency; fill that in'
            ELSE ' is not in the order''s currency' END
        WHEN 'left_unpaid' THEN what || ' arrived while paidonce only watched, and the shop has the order as unpaid'
        WHEN 'overpaid' THEN concat(money, CASE payment.fit WHEN 'short' THEN ' with the other parts' END,
                                    ' is more than the order''s ', payment.owed)
        WHEN 'already_paid' THEN what || ' arrived for an order that was paid before'
        WHEN 'paid_again' THEN what || ' pays an order again that was fulfilled and then refunded in full; a' ||
                               ' handler that has done its job is not called again' ||
                               CASE WHEN taken > 0 THEN '' ELSE ', so repeat that work by hand if it is due' END
        WHEN 'not_payable' THEN what || ' arrived for an order whose state is not payable' ||
                                CASE WHEN taken > 0 THEN '' ELSE '; reopen it first, or refund' END
        WHEN 'order_refused' THEN 'the order could not be changed, and the poller keeps trying: ' || item.detail
        WHEN 'unknown_payment' THEN CASE WHEN payment.has_facts THEN 'a refund or a dispute'
                                         ELSE 'a paid invoice tells' END ||
                                    ' of a payment that was never reported as paid'
        WHEN 'dispute' THEN what || ' is disputed, and no handler was told; answer at the provider before its deadline'
        WHEN 'chargeback' THEN what || ' has a chargeback, and no handler was told; see at the provider whether it ' ||
                               'can still be contested'
        WHEN 'refund_mismatch' THEN concat('the reported refunds do not add up; ', payment.refunded,
                                           ' is booked as refunded', ' of ' || money)
        ELSE coalesce(item.detail, 'a rule asks for a person') END,
        CASE WHEN payment.refunded > 0 AND item.reason <> 'refund_mismatch'
             THEN format('; %s has been refunded', payment.refunded) END,
        CASE WHEN taken > 0 THEN format('; %s has been charged back', taken) END,
        CASE WHEN item.reason <> 'dispute' AND paidonce.payment_is_disputed(payment) THEN '; it is disputed' END,
        CASE WHEN item.reason = 'amount_mismatch' AND paidonce.payment_is_spare(payment)
             THEN '; the order is paid without it, so refund it' END,
        CASE WHEN paidonce.job_is_unpaid(item.job_seq) THEN '; the order''s money has gone back since' END);
END $$;

-- What to do about an item: attach, reprocess, retry, cancel, wait or resolve. It is never one that would have an order
-- fulfilled with money of which most has gone.
CREATE OR REPLACE FUNCTION paidonce.attention_advice(item paidonce.attention_items, payment paidonce.payments)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE
        WHEN item.reason IN ('unknown_order', 'amount_mismatch', 'not_payable', 'left_unpaid')
             AND NOT paidonce.payment_returned(payment) AND paidonce.payment_charged_back(payment) <= 0
             AND (2 * payment.refunded > payment.amount) IS NOT TRUE AND NOT paidonce.payment_is_spare(payment)
             THEN 'attach'
        WHEN item.reason = 'unreadable' THEN 'reprocess'
        WHEN item.reason = 'dead_job' THEN CASE WHEN paidonce.job_is_unpaid(item.job_seq) THEN 'cancel' ELSE 'retry' END
        WHEN item.reason = 'order_refused' THEN 'wait'
        ELSE 'resolve' END;
END $$;

-- The command that follows that advice. Capitals mark what the person fills in.
CREATE OR REPLACE FUNCTION paidonce.attention_remedy(item paidonce.attention_items, payment paidonce.payments,
                                                     p_job_id text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(paidonce.admission_remedy(item), CASE paidonce.attention_advice(item, payment)
        WHEN 'attach' THEN
            concat_ws(' ', 'paidonce attach --reason WHY',
                      CASE WHEN payment.payment_id LIKE '-%' OR payment.order_id LIKE '-%' THEN '--' END,
                      item.source, paidonce.shell_word(payment.payment_id),
                      coalesce(paidonce.shell_word(CASE WHEN payment.fit <> 'doubtful' THEN payment.order_id END),
                               'ORDER'))
        WHEN 'reprocess' THEN
            concat_ws(' ', 'paidonce reprocess --reason WHY', CASE WHEN item.event_id LIKE '-%' THEN '--' END,
                      item.source, paidonce.shell_word(item.event_id))
        WHEN 'retry' THEN 'paidonce retry ' || p_job_id
        WHEN 'cancel' THEN 'paidonce cancel --reason WHY ' || p_job_id
        WHEN 'wait' THEN 'paidonce-outbox'
        ELSE 'paidonce resolve --reason WHY ' || item.id END);
END $$;

-- For the payment of a connected account, whose item names the setting that admits it; else NULL.
CREATE OR REPLACE FUNCTION paidonce.admission_remedy(item paidonce.attention_items) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('paidonce reprocess --reason WHY %s  # after adding connected_accounts = %s to [source %1$s]',
                  item.source, paidonce.shell_word(substring(item.detail FROM 'connected_accounts = ([[:graph:]]+)')))
    WHERE item.reason = 'review' AND item.detail LIKE 'it is from a connected account%'
$$;

-- What following a piece of advice will do.
CREATE OR REPLACE FUNCTION paidonce.advice_effect(p_advice text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE p_advice
        WHEN 'attach' THEN 'Attaching takes this payment as enough for the order' ||
                           CASE WHEN paidonce.watch_only() THEN '. It changes nothing in your shop.'
                                ELSE ', which is marked paid and fulfilled.' END
        WHEN 'reprocess' THEN 'Reprocessing reads the event again with today''s rules, and books what it then says.'
        WHEN 'retry' THEN 'Retrying gives the job to its handler again, with all its attempts.'
        WHEN 'cancel' THEN 'Cancelling ends the job for good, so that its handler never gets it.'
        WHEN 'wait' THEN 'Once the cause is mended in the shop''s database, the poller changes the order by itself.'
        WHEN 'resolve' THEN 'Resolving closes this item. It moves no money and changes no order.' END
$$;

-- Whether a job would fulfil an order whose money has gone.
CREATE OR REPLACE FUNCTION paidonce.job_is_unpaid(p_seq bigint) RETURNS boolean
LANGUAGE sql STABLE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM paidonce.outbox_jobs
                   WHERE seq = p_seq AND topic = 'order.paid' AND paidonce.order_lost_money(order_id))
$$;

-- Text as one word of a shell command, so that a remedy can be pasted whatever an id holds.
CREATE OR REPLACE FUNCTION paidonce.shell_word(p_text text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_text COLLATE "C" ~ '^[A-Za-z0-9_.:/-]+$' THEN p_text
                ELSE '''' || replace(p_text, '''', '''"''"''') || '''' END
$$;

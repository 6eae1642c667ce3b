-- The ledger of a payment: what it should hold, less what it holds, is booked.

-- Books what the ledger lacks of a locked payment's movements, and returns the new entries. `event` is the one at hand.
CREATE OR REPLACE FUNCTION paidonce.ledger_book_differences(payment paidonce.payments, event paidonce.event,
                                                            p_due paidonce.movement[])
RETURNS paidonce.movement[] LANGUAGE plpgsql AS $$
DECLARE
    entry paidonce.movement;
    v_booked paidonce.movement[] := ARRAY(
        SELECT ROW(paidonce.ledger_line(kind, operation), operation, event_id, occurred_at, amount, currency,
                   amount_basis, NULL)::paidonce.movement
        FROM paidonce.ledger_entries WHERE subject = payment.payment_id AND scope = payment.scope AND account IS NULL);
    v_operations text[] := '{}';
    v_entries paidonce.movement[] := '{}';
BEGIN
    FOREACH entry IN ARRAY v_booked LOOP
        v_operations := v_operations || entry.operation;
    END LOOP;

    FOREACH entry IN ARRAY coalesce(paidonce.ledger_plain_difference(p_due, v_booked, v_operations, event.event_id),
                                    paidonce.ledger_differences(p_due, v_booked, v_operations, event.event_id)) LOOP
        -- An operation is booked once. A further entry about it has a colon and a number after the first word.
        IF entry.operation IS NULL OR entry.operation = ANY (v_operations) THEN
            entry.operation := regexp_replace(coalesce(entry.operation, entry.line), '^\w+',
                                              '\&:' || cardinality(v_operations) + 1);
        END IF;
        v_operations := v_operations || entry.operation;
        -- An event has one entry at most: that of its own movement, else a correction that it has caused.
        IF NOT paidonce.ledger_write(payment, entry) THEN
            entry.event_id := event.event_id;
            IF NOT paidonce.ledger_write(payment, entry) THEN
                entry.event_id := paidonce.ledger_adjustment_event(payment, event, cardinality(v_operations));
                PERFORM paidonce.ledger_write(payment, entry);
            END IF;
        END IF;
        v_entries := v_entries || entry;
    END LOOP;
    RETURN v_entries;
END $$;

-- Mostly the ledger holds exactly what is due, but for the one movement of the event at hand. This finds that out more
-- cheaply than ledger_differences, and gives NULL in every other case.
CREATE OR REPLACE FUNCTION paidonce.ledger_plain_difference(p_due paidonce.movement[], p_booked paidonce.movement[],
                                                            p_operations text[], p_event_id text)
RETURNS paidonce.movement[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    movement paidonce.movement;
    v_new paidonce.movement[] := '{}';
    v_old paidonce.movement[] := '{}';
BEGIN
    FOREACH movement IN ARRAY p_due LOOP
        IF movement.event_id = p_event_id AND movement.operation <> ALL (p_operations) AND v_new = '{}' THEN
            v_new := ARRAY[movement];
        ELSE
            movement.refund_id := NULL; -- which the ledger does not keep
            v_old := v_old || movement;
        END IF;
    END LOOP;
    RETURN CASE WHEN v_old @> p_booked AND cardinality(v_old) = cardinality(p_booked) THEN v_new END;
END $$;

-- The entries that turn what is booked into what is due, for each line, currency and period. Where nothing is booked,
-- each movement is an entry. Elsewhere the difference goes to the movements that can explain it, first to that of the
-- event at hand. What is then left takes back an earlier entry, under that entry's time, and has no operation yet.
CREATE OR REPLACE FUNCTION paidonce.ledger_differences(p_due paidonce.movement[], p_booked paidonce.movement[],
                                                       p_operations text[], p_event_id text)
RETURNS paidonce.movement[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    part record;
    movement paidonce.movement;
    v_amount numeric;
    v_entries paidonce.movement[] := '{}';
BEGIN
    FOR part IN
        SELECT line, currency, sum(CASE WHEN is_due THEN amount ELSE -amount END) AS missing,
               max(occurred_at) FILTER (WHERE NOT is_due) AS booked_at, max(amount_basis) AS amount_basis,
               array_agg(whole ORDER BY event_id <> p_event_id, operation = ANY (p_operations),
                         (operation = ANY (p_operations)) = (refund_id IS NOT NULL)) -- a refund rarely grows
                   FILTER (WHERE is_due) AS due
        FROM (SELECT true AS is_due, due AS whole, due.* FROM unnest(p_due) due
              -- A movement of nothing, or of an unknown amount, is booked once and stays where it is.
              WHERE amount <> 0 OR operation <> ALL (p_operations)
              UNION ALL
              SELECT false, NULL, * FROM unnest(p_booked) WHERE amount <> 0) _
        GROUP BY line, currency, paidonce.ledger_period(occurred_at)
        ORDER BY line <> 'paid', line, currency, min(occurred_at)
    LOOP
        FOREACH movement IN ARRAY coalesce(part.due, '{}') LOOP
            IF part.booked_at IS NOT NULL AND movement.amount <> 0 THEN
                v_amount := paidonce.amount_within(part.missing, movement.amount);
                CONTINUE WHEN v_amount = 0;
                movement.refund_id := CASE WHEN v_amount = movement.amount THEN movement.refund_id END;
                movement.amount := v_amount;
            END IF;
            v_entries := v_entries || movement;
            part.missing := part.missing - coalesce(movement.amount, 0);
        END LOOP;
        IF part.missing <> 0 THEN
            v_entries := v_entries || ROW(part.line, NULL, NULL, part.booked_at, part.missing, part.currency,
                                          part.amount_basis, NULL)::paidonce.movement;
        END IF;
    END LOOP;
    RETURN v_entries;
END $$;

-- Two times have the same period if they lie in the same month in every time zone. So a better time moves an entry only
-- where a month's figures may change. A month begins 14 hours before UTC's at the earliest, 12 hours after it at the
-- latest, and always on a quarter of an hour.
CREATE OR REPLACE FUNCTION paidonce.ledger_period(p_time timestamptz) RETURNS timestamp LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    v_utc timestamp := p_time AT TIME ZONE INTERVAL '0';
    v_month timestamp := date_trunc('month', v_utc + interval '14 hours');
BEGIN
    IF paidonce.is_day(p_time) THEN
        RETURN date_trunc('month', v_utc) + interval '12 hours';
    ELSIF v_utc >= v_month + interval '12 hours' THEN
        RETURN v_month + interval '12 hours';
    END IF;
    RETURN date_trunc('hour', v_utc) + date_part('minute', v_utc)::integer / 15 * interval '15 minutes';
END $$;

-- An operation without the number that a further entry about it has.
CREATE OR REPLACE FUNCTION paidonce.ledger_first_operation(p_operation text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(p_operation, '^(\w+):\d+', '\1')
$$;

-- What an entry of a payment adds up with: all that was paid, all that was refunded, or one movement of a dispute.
CREATE OR REPLACE FUNCTION paidonce.ledger_line(p_kind text, p_operation text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_kind LIKE 'payment%' THEN 'paid' WHEN p_kind LIKE 'refund%' THEN 'refund'
                ELSE paidonce.ledger_first_operation(p_operation) END
$$;

-- Writes an entry of a payment, but for those of ordinary.sql. Returns false if it has no event, or its event has an
-- entry already. A second entry for the operation is an error.
CREATE OR REPLACE FUNCTION paidonce.ledger_write(payment paidonce.payments, entry paidonce.movement) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_is_undoing boolean := coalesce((nullif(entry.amount, 0) < 0) = (entry.line = 'paid'),
                                     entry.operation LIKE '%\_reversed%');
BEGIN
    INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, amount,
                                         currency, amount_basis)
    SELECT entry.occurred_at, source, scope, event_id,
           CASE entry.line WHEN 'paid' THEN 'payment' WHEN 'refund' THEN 'refund' ELSE 'chargeback' END ||
           CASE WHEN v_is_undoing THEN '_reversed' ELSE '' END,
           payment.payment_id, entry.operation, entry.amount, entry.currency, entry.amount_basis
    FROM paidonce.event_log WHERE event_id = entry.event_id AND scope = payment.scope
    ON CONFLICT (event_id, scope) DO NOTHING;
    RETURN FOUND;
END $$;

-- Makes an event for the payment's entry of that number, and returns its id. `cause` is the event at hand.
CREATE OR REPLACE FUNCTION paidonce.ledger_adjustment_event(payment paidonce.payments, cause paidonce.event,
                                                            p_number integer) RETURNS text LANGUAGE sql AS $$
    INSERT INTO paidonce.event_log (received_at, occurred_at, event_id, scope, source, via, event_type, decision, note,
                                    subject)
    VALUES (now(), cause.occurred_at, format('adjustment:%s:%s',
                left(encode(sha256(convert_to(payment.payment_id, 'UTF8')), 'hex'), 24), p_number),
            payment.scope, coalesce(cause.source, payment.source), 'adjustment', 'adjustment', 'applied',
            coalesce('follows from event ' || cause.event_id, cause.note), payment.payment_id)
    RETURNING event_id
$$;

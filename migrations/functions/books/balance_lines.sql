-- Balance lines: fees, payouts, and what belongs to a payout.

-- Takes in what a provider states, and returns how many lines were new or changed. An element of p_lines has the
-- members of a struct balance_line. Rows are locked in the order of their keys, so two calls cannot deadlock.
-- A payout's id that is an export's own counts as the oldest statement, so that any other stands.
CREATE OR REPLACE FUNCTION paidonce.balance_note(p_source text, p_scope text, p_lines jsonb, p_as_of timestamptz)
RETURNS integer LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    line paidonce.balance_lines;
    v_news integer := 0;
BEGIN
    PERFORM paidonce.scope_require(p_source, p_scope) WHERE NOT paidonce.scope_is_settled(p_source, p_scope);
    FOR line IN
        SELECT coalesce(payment, '') COLLATE "C", coalesce(id, '') COLLATE "C", kind COLLATE "C", p_scope,
               CASE kind WHEN 'payout' THEN coalesce(currency, '') ELSE '' END COLLATE "C", p_source,
               coalesce(occurred_at, now()),
               -fee, CASE WHEN fee IS NOT NULL THEN currency END, CASE WHEN fee IS NOT NULL THEN p_as_of END,
               paidonce.balance_signed(kind, amount), currency, CASE WHEN amount IS NOT NULL THEN p_as_of END,
               payout, CASE WHEN payout IS NULL THEN NULL WHEN own_payout_id THEN '-infinity' ELSE p_as_of END,
               kind = 'payout' AND own_payout_id IS TRUE, key COLLATE "C"
        FROM jsonb_to_recordset(p_lines) AS l (kind text, payment text, id text, currency text, amount numeric,
                                               fee numeric, payout text, occurred_at timestamptz, own_payout_id boolean,
                                               key text)
        ORDER BY 1, 2, 3, 5, 7
    LOOP
        INSERT INTO paidonce.balance_lines SELECT line.* ON CONFLICT DO NOTHING;
        v_news := v_news + (CASE WHEN FOUND THEN true ELSE paidonce.balance_merge(line) END)::integer;
    END LOOP;
    RETURN v_news;
END $$;

-- An amount as it changes the balance. Providers differ in the signs that they write, so the kind decides where it can.
CREATE OR REPLACE FUNCTION paidonce.balance_signed(p_kind text, p_amount numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE p_kind WHEN 'other' THEN p_amount WHEN 'payout' THEN -p_amount
                       WHEN 'refund' THEN -abs(p_amount) WHEN 'chargeback' THEN -abs(p_amount)
                       ELSE abs(p_amount) END
$$;

-- Adds a statement to the line that is stored, and returns whether its figures changed. Of each part the later
-- statement stands, and at equal times the value decides, so the order of arrival does not matter.
CREATE OR REPLACE FUNCTION paidonce.balance_merge(p_stated paidonce.balance_lines) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    v_before paidonce.balance_lines;
    line paidonce.balance_lines;
BEGIN
    SELECT * INTO STRICT v_before FROM paidonce.balance_lines
    WHERE (payment_id, item_id, kind, scope, paid_in) =
          (p_stated.payment_id, p_stated.item_id, p_stated.kind, p_stated.scope, p_stated.paid_in)
    FOR UPDATE;
    -- The further rows of one movement each have a line of their own, in whichever file they come.
    IF v_before.row_key <> p_stated.row_key THEN
        p_stated.item_id := p_stated.item_id || ':' || p_stated.row_key;
        INSERT INTO paidonce.balance_lines SELECT p_stated.* ON CONFLICT DO NOTHING;
        RETURN CASE WHEN FOUND THEN true ELSE paidonce.balance_merge(p_stated) END;
    END IF;
    line := v_before;
    line.row_key := coalesce(line.row_key, p_stated.row_key);
    line.occurred_at := least(line.occurred_at, p_stated.occurred_at);
    line.is_provisional := line.is_provisional AND p_stated.is_provisional;
    line.currency := coalesce(line.currency, p_stated.currency);
    IF p_stated.fee IS NOT NULL AND
       ((line.fee_as_of, abs(line.fee)) >= (p_stated.fee_as_of, abs(p_stated.fee))) IS NOT TRUE THEN
        line.fee := p_stated.fee;
        line.fee_currency := p_stated.fee_currency;
        line.fee_as_of := p_stated.fee_as_of;
    END IF;
    IF p_stated.amount IS NOT NULL AND
       ((line.amount_as_of, abs(line.amount)) >= (p_stated.amount_as_of, abs(p_stated.amount))) IS NOT TRUE THEN
        line.amount := p_stated.amount;
        line.currency := p_stated.currency;
        line.amount_as_of := p_stated.amount_as_of;
    END IF;
    IF p_stated.payout_id IS NOT NULL AND
       ((line.payout_as_of, line.payout_id) >= (p_stated.payout_as_of, p_stated.payout_id)) IS NOT TRUE THEN
        line.payout_id := p_stated.payout_id;
        line.payout_as_of := p_stated.payout_as_of;
    END IF;
    IF line = v_before THEN
        RETURN false;
    END IF;

    UPDATE paidonce.balance_lines
    SET occurred_at = line.occurred_at, fee = line.fee, fee_currency = line.fee_currency, fee_as_of = line.fee_as_of,
        amount = line.amount, currency = line.currency, amount_as_of = line.amount_as_of,
        payout_id = line.payout_id, payout_as_of = line.payout_as_of, is_provisional = line.is_provisional,
        row_key = line.row_key
    WHERE (payment_id, item_id, kind, scope, paid_in) =
          (line.payment_id, line.item_id, line.kind, line.scope, line.paid_in);
    RETURN (line.fee, line.fee_currency, line.amount, line.currency, line.payout_id) IS DISTINCT FROM
           (v_before.fee, v_before.fee_currency, v_before.amount, v_before.currency, v_before.payout_id);
END $$;

-- Takes in the lines of an event. They hold as of the event's own time, and those of a file as of now.
CREATE OR REPLACE FUNCTION paidonce.event_note_balance(event paidonce.event) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    v_news integer := paidonce.balance_note(
        event.source, event.scope, event.balance,
        CASE event.via WHEN 'file' THEN now() ELSE coalesce(event.occurred_at, '-infinity') END);
BEGIN
    IF v_news > 0 AND event.balance @> '[{"kind": "payout"}]' THEN
        PERFORM paidonce.payouts_pair(event.scope);
    END IF;
    RETURN v_news;
END $$;

-- Moves the lines of each provisional payout to the nearest candidate whose amount they come to.
CREATE OR REPLACE FUNCTION paidonce.payouts_pair(p_scope text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    line paidonce.balance_lines;
    v_payout_id text;
BEGIN
    FOR line IN
        SELECT * FROM paidonce.balance_lines p
        WHERE kind = 'payout' AND scope = p_scope AND is_provisional
          AND EXISTS (SELECT FROM paidonce.balance_lines WHERE payout_id = p.item_id AND scope = p.scope)
        ORDER BY occurred_at, item_id
    LOOP
        SELECT payout_id INTO v_payout_id FROM paidonce.payout_candidates
        WHERE (provisional_id, scope, currency) = (line.item_id, p_scope, line.currency)
          AND amount = (SELECT sum(coalesce(amount, 0) + coalesce(fee, 0)) FROM paidonce.balance_counted
                        WHERE payout_id = line.item_id AND scope = p_scope)
        ORDER BY distance_s, payout_id LIMIT 1;
        CONTINUE WHEN NOT FOUND;
        -- Locked in the order of balance_note, and dated so that the same file does not move them back.
        PERFORM FROM paidonce.balance_lines WHERE payout_id = line.item_id AND scope = p_scope
        ORDER BY payment_id, item_id, kind FOR UPDATE;
        UPDATE paidonce.balance_lines SET payout_id = v_payout_id, payout_as_of = 'epoch'
        WHERE payout_id = line.item_id AND scope = p_scope;
    END LOOP;
END $$;

-- What a movement came to in a payout's currency: by the provider's word, or as booked if it was not converted.
CREATE OR REPLACE FUNCTION paidonce.movement_gross(p_paid_in text, p_amount numeric, p_currency text,
                                                   p_booked_amount numeric, p_booked_currency text)
RETURNS numeric LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_amount IS NOT NULL THEN CASE p_currency WHEN p_paid_in THEN p_amount END
                WHEN p_booked_currency = p_paid_in THEN p_booked_amount END
$$;

-- Paying for a message before it is sent, and squaring that with what its provider reports later.

-- Public. Debits the account if its balance covers the amount, once per message. Returns whether that is paid for.
CREATE OR REPLACE FUNCTION paidonce.spend(account text, message_id text, amount numeric, currency text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    event paidonce.event := paidonce.spend_event(account, message_id, amount, upper(currency));
    v_locked boolean := paidonce.lock_item(event.item_id);
    v_earlier boolean := paidonce.spend_earlier_answer(event);
BEGIN
    IF v_earlier IS NOT NULL THEN
        RETURN v_earlier;
    ELSIF paidonce.account_lock(event.account, event.currency) < event.amount THEN
        RETURN false;
    END IF;
    RETURN paidonce.spend_book(event);
END $$;

-- Checks what the application has passed, and makes the event that its debit is booked under.
CREATE OR REPLACE FUNCTION paidonce.spend_event(p_account text, p_message_id text, p_amount numeric, p_currency text)
RETURNS paidonce.event LANGUAGE plpgsql STABLE AS $$
DECLARE
    event paidonce.event;
BEGIN
    IF (octet_length(p_account) BETWEEN 1 AND 255 AND octet_length(p_message_id) BETWEEN 1 AND 255) IS NOT TRUE THEN
        RAISE 'the account and the message id must be text of 1 to 255 bytes' USING ERRCODE = 'PO002';
    ELSIF (p_amount >= 0 AND p_amount < 1e18 AND p_amount = round(p_amount, 18)) IS NOT TRUE THEN
        RAISE 'the amount must not be negative, and may have 18 digits on each side of the point'
            USING ERRCODE = 'PO002';
    ELSIF (p_currency COLLATE "C" ~ '^[A-Z][A-Z0-9]{1,11}$') IS NOT TRUE THEN
        RAISE 'the currency must be a code such as USD' USING ERRCODE = 'PO002';
    END IF;
    SELECT spend_source, sources->spend_source->>'scope' INTO STRICT event.source, event.scope
    FROM paidonce.installation;
    IF event.scope IS NULL THEN -- no configured source can have these names
        event.source := '(application)';
        event.scope := '(application)';
    END IF;
    event.event_id := 'spend:' || p_message_id;
    event.item_id := p_message_id;
    event.account := p_account;
    event.amount := p_amount;
    event.currency := p_currency;
    RETURN event;
END $$;

-- Whether a locked message that is known already is paid for by the event's account; NULL if it is new. One whose debit
-- was given back is not.
CREATE OR REPLACE FUNCTION paidonce.spend_earlier_answer(event paidonce.event) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT account = event.account AND NOT is_reversed FROM paidonce.spends WHERE message_id = event.item_id),
        (SELECT bool_and(account = event.account AND operation = 'debit') FROM paidonce.ledger_entries
         WHERE subject = event.item_id AND operation IN ('debit', 'debit_reversed')
           AND (account = event.account OR scope = event.scope)),
        (SELECT false FROM paidonce.early_reversals WHERE item_id = event.item_id AND kind = 'debit' LIMIT 1));
END $$;

-- The event, the debit and the new balance of a spend that its locked account covers.
CREATE OR REPLACE FUNCTION paidonce.spend_book(event paidonce.event) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM paidonce.commit_durably();
    INSERT INTO paidonce.event_log (received_at, event_id, scope, source, via, event_type, decision, subject, account,
                                    facts, item_id)
    VALUES (now(), event.event_id, event.scope, event.source, 'application', 'spend', 'applied', event.item_id,
            event.account, '{debit}', event.item_id);
    INSERT INTO paidonce.spends (message_id, account, scope, amount, currency)
    VALUES (event.item_id, event.account, event.scope, event.amount, event.currency);
    RETURN paidonce.account_post(event, 'debit', 'debit', -event.amount);
END $$;

-- The spend that a locked debit or its reversal is about; all NULL if there is none. An application may send through
-- any of its providers, so the scopes need not agree, until one of them has charged for the message.
CREATE OR REPLACE FUNCTION paidonce.spend_find(event paidonce.event) RETURNS paidonce.spends
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT spend FROM paidonce.spends spend
            WHERE message_id = event.item_id AND (event.scope IN (scope, charged_in) OR (
                charged_in IS NULL AND account = coalesce(event.account, account) AND NOT EXISTS (
                    SELECT FROM paidonce.ledger_entries
                    WHERE subject = event.item_id AND scope = event.scope AND operation = 'debit'))));
END $$;

-- Takes the provider's charge for a spend, and books what its price is above or below. Returns whether it was new.
CREATE OR REPLACE FUNCTION paidonce.spend_charge(spend paidonce.spends, event paidonce.event) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF (spend.account, spend.currency) <> (event.account, event.currency) OR
       (spend.charged_in IS NOT NULL AND spend.amount <> event.amount) THEN
        PERFORM paidonce.account_contradict(event, 'debit', spend.account, spend.amount, spend.currency);
        RETURN false;
    ELSIF spend.charged_in IS NOT NULL THEN
        RETURN false;
    END IF;
    UPDATE paidonce.spends SET amount = event.amount, charged_in = event.scope WHERE message_id = spend.message_id;
    IF event.amount <> spend.amount AND NOT spend.is_reversed THEN
        PERFORM paidonce.account_post(
            event, CASE WHEN event.amount > spend.amount THEN 'debit' ELSE 'debit_reversed' END, 'price',
            spend.amount - event.amount);
    END IF;
    RETURN true;
END $$;

-- Gives back all that a message has cost, once. Returns whether that was new.
CREATE OR REPLACE FUNCTION paidonce.spend_reverse(spend paidonce.spends, event paidonce.event) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF spend.is_reversed THEN
        RETURN false;
    END IF;
    UPDATE paidonce.spends SET is_reversed = true WHERE message_id = spend.message_id;
    event.account := spend.account;
    event.currency := spend.currency;
    RETURN paidonce.account_post(event, 'debit_reversed', 'debit_reversed', spend.amount);
END $$;

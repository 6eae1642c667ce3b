-- The watchdog's one question: does an order's money fit what the shop says of it?
--
--   The shop's stance                  The money that fits
--   paid                               the total, less what the shop has refunded
--   refunded                           likewise, or none if it names no amount
--   unpaid, closed, deleted, missing   none
--   held                               none, or money that is disputed
--   unclear                            none, or as for paid
--
-- An order of a gateway that paidonce does not see must have no money, whatever its stance.

-- What the shop's state means. One that neither the mapping nor the shop's provider file lists goes by paid_states or,
-- without that setting, by its name. In a table without a state column, paid_if alone says what is paid.
CREATE OR REPLACE FUNCTION paidonce.watch_stance(p_state text, p_stance text, p_mapping jsonb) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_stance IS NULL THEN 'missing'
                WHEN p_mapping->'paid_states' ? p_state AND p_stance <> 'deleted' THEN 'paid'
                WHEN p_stance <> 'unclear' THEN p_stance
                WHEN p_mapping ? 'paid_states' OR (p_mapping ? 'paid_if' AND NOT p_mapping ? 'state_column') OR
                     p_state ~* '^(cancell?ed|void|voided|expired|failed|declined|rejected|abandoned|refunded)$'
                THEN 'closed'
                WHEN p_state ~* '^(shipped|delivered|fulfilled|completed?)$' THEN 'paid'
                ELSE 'unclear' END
$$;

-- For `check`: the states in use whose meaning is unknown, so that an order in one agrees with or without its money.
CREATE OR REPLACE FUNCTION paidonce.check_watched_states(p_mapping jsonb) RETURNS paidonce.finding
LANGUAGE sql STABLE AS $$
    SELECT 'orders_labels', count(*) = 0, false,
           'states in use that count as neither paid nor unpaid: ' ||
               coalesce(left(string_agg(state, ', ' ORDER BY state), 200), 'none'),
           'list all your paid states in [orders] paid_states, and run `paidonce migrate`; until then, ' ||
               'an order in one of these agrees with or without its money'
    FROM (SELECT DISTINCT state FROM paidonce.watched_orders WHERE stance = 'unclear') used
    WHERE paidonce.watch_stance(state, 'unclear', p_mapping) = 'unclear'
$$;

-- Payments count from when they name the order, whether or not they have been matched with it.
CREATE OR REPLACE FUNCTION paidonce.watch_money(p_order_id text) RETURNS paidonce.order_money
LANGUAGE plpgsql STABLE AS $$
DECLARE
    money paidonce.order_money := (0, 0, 0, 0, 0, 0, 0, '{}'::text[], false, false, NULL, NULL);
    payment paidonce.payments;
BEGIN
    FOR payment IN SELECT * FROM paidonce.payments WHERE order_id = p_order_id
                   UNION ALL
                   SELECT * FROM paidonce.payments
                   WHERE order_id IS NULL AND reference = p_order_id AND num_nulls(account, recurrence) = 2
    LOOP
        CONTINUE WHEN payment.state <> 'paid' AND payment.refunded = 0;
        money.refunded := money.refunded + coalesce(CASE WHEN payment.reversed THEN payment.amount END,
                                                    payment.refunded);
        money.is_imported := payment.is_silent AND money.is_imported IS NOT FALSE;
        IF payment.state = 'paid' THEN
            money.payments := money.payments + 1;
            money.paid := money.paid + coalesce(payment.amount, 0);
            money.matched_at := greatest(money.matched_at, payment.matched_at);
        END IF;
        CONTINUE WHEN payment.state = 'paid' AND paidonce.payment_returned(payment);
        money.currencies := money.currencies || payment.currency;
        CONTINUE WHEN payment.state <> 'paid';
        money.standing := money.standing + 1;
        money.lacks_amount := money.lacks_amount OR payment.amount IS NULL;
        money.least_worth := money.least_worth + coalesce(paidonce.payment_least_worth(payment), 0);
        money.most_worth := money.most_worth + coalesce(greatest(paidonce.payment_worth(payment), CASE payment.fit
                                WHEN 'accepted' THEN payment.owed - payment.refunded END), 0);
        IF payment.has_facts THEN
            money.charged_back := money.charged_back + paidonce.payment_charged_back(payment);
            money.is_disputed := money.is_disputed OR paidonce.payment_is_disputed(payment);
        END IF;
    END LOOP;
    RETURN money;
END $$;

-- Whether the order was paid by a method whose money paidonce sees.
CREATE OR REPLACE FUNCTION paidonce.watch_sees_gateway(watched paidonce.watched_orders, p_sources jsonb)
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN watched.source IS NULL OR EXISTS (
        SELECT FROM jsonb_each(p_sources) source, jsonb_array_elements_text(source.value->'gateways') pattern
        WHERE coalesce(watched.gateway, '') ILIKE replace(regexp_replace(pattern, '([\\%_])', '\\\1', 'g'), '*', '%'));
END $$;

-- `watched` has its final stance. p_knows_refunds says that the shop has a state for an order that was refunded.
CREATE OR REPLACE FUNCTION paidonce.watch_agrees(watched paidonce.watched_orders, money paidonce.order_money,
                                                 p_sees_gateway boolean, p_knows_refunds boolean)
RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    v_wants_money boolean := p_sees_gateway AND (watched.stance IN ('paid', 'unclear') OR
                                                 (watched.stance = 'refunded' AND watched.refunded > 0) IS TRUE);
    v_due numeric := watched.total - coalesce(watched.refunded, 0);
BEGIN
    IF money.is_imported THEN
        RETURN true;
    ELSIF watched.is_old AND money.payments = 0 THEN -- only its later refunds are known
        RETURN money.refunded = 0 OR NOT v_wants_money OR coalesce(
            watched.refunded >= money.refunded, money.refunded < watched.total OR NOT p_knows_refunds, true);
    ELSIF money.refunded > 0 AND money.payments = 0 THEN
        RETURN false;
    ELSIF NOT money.lacks_amount AND money.paid - money.refunded <= money.charged_back AND
          (NOT v_wants_money OR v_due <= 0 OR watched.stance = 'unclear') THEN
        RETURN true;
    ELSIF watched.currency <> ANY (money.currencies) THEN
        RETURN false;
    ELSIF NOT v_wants_money THEN
        RETURN watched.stance = 'held' AND (money.is_disputed OR money.charged_back > 0) AND money.least_worth <= v_due;
    ELSIF money.standing = 0 AND (money.payments = 0 OR p_knows_refunds OR watched.refunded IS NOT NULL) THEN
        RETURN false;
    ELSIF money.lacks_amount OR v_due IS NULL THEN
        RETURN money.standing <= 1;
    ELSIF watched.refunded IS NULL THEN -- any part of the total may have gone back
        RETURN v_due BETWEEN money.least_worth - money.charged_back AND money.most_worth + money.refunded;
    END IF;
    -- A chargeback has an item of its own. An old order may have refunds from before paidonce watched.
    RETURN v_due BETWEEN money.least_worth AND money.most_worth OR
           v_due + money.charged_back BETWEEN money.least_worth AND money.most_worth OR
           (watched.is_old AND money.least_worth BETWEEN v_due AND watched.total);
END $$;

-- The two sides, as one sentence.
CREATE OR REPLACE FUNCTION paidonce.watch_wording(watched paidonce.watched_orders, money paidonce.order_money,
                                                  p_sees_gateway boolean) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_currency text := ' ' || coalesce((SELECT string_agg(DISTINCT code, ' and ') FROM unnest(money.currencies) code),
                                       watched.currency);
BEGIN
    RETURN concat(
        CASE WHEN money.payments = 0 AND money.refunded = 0 THEN 'nothing was charged'
             WHEN money.payments = 0
             THEN concat('refunded ', money.refunded, v_currency, ' of a payment that was never reported')
             ELSE concat('charged', CASE WHEN NOT money.lacks_amount THEN concat(' ', money.paid, v_currency) END,
                         ' in ' || nullif(money.payments, 1) || ' payments',
                         ' and refunded ' || nullif(money.refunded, 0),
                         ', of which ' || nullif(money.charged_back, 0) || ' was charged back') END,
        ', but the shop has ',
        CASE WHEN watched.stance = 'missing' THEN 'no such order'
             WHEN watched.stance = 'deleted' THEN 'deleted the order'
             WHEN watched.state ~* '^cancell?ed$' THEN 'cancelled the order'
             ELSE concat('the order as ', coalesce(watched.state, 'unpaid'), CASE
                 WHEN NOT p_sees_gateway THEN coalesce(', to be paid by ' || watched.gateway, ', with no gateway')
                 WHEN watched.stance IN ('paid', 'unclear', 'refunded') THEN concat(
                     ', for ' || watched.total || coalesce(' ' || watched.currency, ''),
                     CASE WHEN watched.refunded > 0 THEN ', with ' || watched.refunded || ' refunded'
                          WHEN watched.refunded < money.refunded THEN ', with no refund' END) END) END);
END $$;

-- Movements: sums of money with a time, as the ledger has them or should have them. All of this is pure.

-- The movement that a fact stands for. p_amount is positive towards the shop. Only a whole refund has its id.
CREATE OR REPLACE FUNCTION paidonce.movement_of(fact paidonce.payment_facts, p_amount numeric,
                                                p_basis text DEFAULT 'reported')
RETURNS paidonce.movement LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    v_operation text := CASE WHEN fact.kind = 'payment_reversed' THEN fact.kind
                             WHEN fact.kind LIKE 'refund%' OR fact.kind LIKE 'chargeback%'
                             THEN fact.kind || ' ' || fact.item_id ELSE 'paid' END;
BEGIN
    RETURN ROW(CASE WHEN fact.kind LIKE 'refund%' THEN 'refund' WHEN fact.kind LIKE 'chargeback%' THEN v_operation
                    ELSE 'paid' END,
               v_operation, fact.event_id, paidonce.fact_time(fact), p_amount, fact.currency, p_basis,
               CASE WHEN fact.kind = 'refund' AND fact.is_own_id AND p_amount = -fact.amount THEN fact.item_id END
           )::paidonce.movement;
END $$;

-- What the movements of one line come to: in a currency, or in any if that is NULL.
CREATE OR REPLACE FUNCTION paidonce.movements_sum(p_movements paidonce.movement[], p_line text, p_currency text)
RETURNS numeric LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    movement paidonce.movement;
    v_sum numeric := 0;
BEGIN
    FOREACH movement IN ARRAY p_movements LOOP
        IF movement.line = p_line AND (p_currency IS NULL OR movement.currency = p_currency) THEN
            v_sum := v_sum + movement.amount;
        END IF;
    END LOOP;
    RETURN v_sum;
END $$;

CREATE OR REPLACE FUNCTION paidonce.movements_have_chargeback(p_movements paidonce.movement[]) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    movement paidonce.movement;
BEGIN
    FOREACH movement IN ARRAY p_movements LOOP
        IF movement.line LIKE 'chargeback%' THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END $$;

-- As much of p_wanted as p_amount can supply: nothing if their signs differ.
CREATE OR REPLACE FUNCTION paidonce.amount_within(p_wanted numeric, p_amount numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT greatest(least(p_amount, 0), least(p_wanted, greatest(p_amount, 0)))
$$;

-- Whether a payment's settled order would be left without the money that it stands on.
CREATE OR REPLACE FUNCTION paidonce.payment_is_needed(p paidonce.payments) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT p.fit NOT IN ('short', 'currency')
       AND EXISTS (SELECT FROM paidonce.jobs WHERE subject = p.order_id AND topic = 'order.paid')
       AND NOT EXISTS (SELECT FROM paidonce.payments q
                       WHERE q.order_id = p.order_id AND (q.payment_id, q.scope) <> (p.payment_id, p.scope)
                         AND paidonce.payment_covers(q))
$$;

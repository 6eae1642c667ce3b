-- How the payments of an order, a payment or an event stand. $1 the kind, $2 its id
SELECT p.payment_id, p.source, coalesce(p.order_id, p.reference) AS order_id, p.account,
       CASE WHEN p.reversed THEN 'reversed' WHEN paidonce.payment_returned(p) THEN 'refunded' ELSE p.state END AS state,
       p.amount, p.currency, nullif(p.refunded, 0) AS refunded,
       (SELECT nullif(-sum(amount), 0) FROM paidonce.ledger_entries
        WHERE subject = p.payment_id AND scope = p.scope AND kind LIKE 'chargeback%') AS charged_back,
       (SELECT coalesce((SELECT state FROM paidonce.outbox WHERE order_id = p.order_id AND topic = 'order.paid'),
                        'purged')
        FROM paidonce.settlements WHERE order_id = p.order_id) AS fulfilment
FROM (SELECT DISTINCT * FROM paidonce.subjects_of(nullif($1, 'account'), $2)) s
JOIN paidonce.payments p ON p.payment_id = s.subject AND p.scope = s.scope
ORDER BY p.matched_at, p.payment_id

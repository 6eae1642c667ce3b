-- What the id $1 is the id of, the likeliest first.
SELECT kind FROM (VALUES
    (1, 'order', EXISTS (SELECT FROM paidonce.subjects_of('order', $1) s JOIN paidonce.payments p
                         ON p.payment_id = s.subject AND p.scope = s.scope AND paidonce.payment_order(p) IS NOT NULL)
        OR EXISTS (SELECT FROM paidonce.attention_items WHERE order_id = $1)
        OR (paidonce.order_find($1)).id IS NOT NULL),
    (2, 'subscription', EXISTS (SELECT FROM paidonce.subscriptions_named($1))),
    (3, 'account', EXISTS (SELECT FROM paidonce.account_page($1, 'infinity'))),
    (4, 'message', EXISTS (SELECT FROM paidonce.inbox WHERE message_id = $1)
        OR EXISTS (SELECT FROM paidonce.event_log WHERE subject = $1 AND facts && '{debit,debit_reversed}')),
    (5, 'payment', EXISTS (SELECT FROM paidonce.event_log e WHERE subject = $1
                           AND (facts && '{debit,debit_reversed}') IS NOT TRUE
                           AND NOT EXISTS (SELECT FROM paidonce.inbox WHERE message_id = $1 AND scope = e.scope))),
    (6, 'event', EXISTS (SELECT FROM paidonce.event_log WHERE event_id = $1)),
    (7, 'job', EXISTS (SELECT FROM paidonce.outbox_jobs WHERE id = $1)),
    (8, 'payout', EXISTS (SELECT FROM paidonce.balance_lines WHERE (payment_id, item_id, kind) = ('', $1, 'payout')))
) AS kinds (rank, kind, found)
WHERE found ORDER BY rank

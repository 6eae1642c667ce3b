-- Whether each subscriber has access, and why. $1 a JSON array of objects with subscription_id and scope
SELECT has_access, paidonce.utc(access_until) AS access_until,
       CASE WHEN later.how IS NOT NULL AND paid_through > now()
                THEN format('The current period is paid, but the payment for a later one was %s.', later.how)
            WHEN later.how IS NOT NULL THEN format('The payment for the latest period was %s.', later.how)
            WHEN paid_through IS NULL THEN 'No period has been paid for.'
            WHEN paid_through > now() AND (status = 'ended' OR cancel_at IS NOT NULL)
                THEN 'It is cancelled, but the current period is paid.'
            WHEN paid_through > now() AND status = 'trialing' THEN 'It is in its trial.'
            WHEN paid_through > now() THEN 'The current period is paid.'
            WHEN (SELECT is_being_debited FROM paidonce.subscription_standings
                  WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope)
                THEN 'The renewal''s bank debit is on its way' ||
                     CASE WHEN has_access THEN '.' ELSE ', but has taken too long.' END
            ELSE CASE WHEN status = 'ended' THEN 'It has ended' WHEN status = 'paused' THEN 'It is paused'
                      WHEN has_failed THEN 'The renewal''s payment has failed' ELSE 'No renewal has been paid' END ||
                 CASE WHEN has_access THEN ', and the days of grace after the paid period are running.'
                      ELSE ', and the paid period is over.' END END AS why
FROM jsonb_array_elements($1) WITH ORDINALITY AS asked (key, place),
LATERAL (SELECT * FROM paidonce.subscriptions
         WHERE subscription_id = key->>'subscription_id' AND scope = key->>'scope' OFFSET 0) subscription,
LATERAL (SELECT max(CASE WHEN paidonce.payment_returned(payment) THEN 'refunded' ELSE 'charged back' END)
                    FILTER (WHERE is_paid AND paidonce.payment_is_lost(payment)) AS how,
                bool_or(has_failed AND NOT is_paid) AS has_failed
         FROM paidonce.invoices invoice LEFT JOIN paidonce.invoice_payments USING (invoice_id, scope)
         LEFT JOIN paidonce.payments payment USING (payment_id, scope)
         WHERE subscription_id = subscription.subscription_id AND scope = subscription.scope
           AND (period_end <= paid_through) IS NOT TRUE) later
ORDER BY place

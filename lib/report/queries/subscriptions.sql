-- Subscriptions, the last changed first. NULL leaves a parameter out.
-- $1 status, $2 the id of a subscription or a customer, or a reference, $3 how many to skip, $4 limit
SELECT v.subscription_id, v.reference, v.status, paidonce.utc(v.paid_through) AS paid_through,
       paidonce.utc(v.cancel_at) AS cancel_at, v.plan, v.customer_id, v.source, v.scope,
       paidonce.utc(v.updated_at) AS updated_at, v.has_access, paidonce.utc(v.access_until) AS access_until
FROM (SELECT subscription_id, scope FROM paidonce.subscription_states s
      WHERE ($1::text IS NULL OR $1 = coalesce(status, (SELECT status FROM paidonce.subscriptions
                                                        WHERE subscription_id = s.subscription_id AND scope = s.scope)))
        AND ($2::text IS NULL OR subscription_id = $2 OR customer_id = $2 OR reference = $2)
      ORDER BY updated_at DESC, subscription_id, scope OFFSET $3 LIMIT $4) page
JOIN paidonce.subscriptions v USING (subscription_id, scope)
ORDER BY v.updated_at DESC, subscription_id, scope

-- $1 an order
SELECT *, missing > 0 AS is_short,
       EXISTS (SELECT FROM paidonce.attention_items
               WHERE subject = $1 AND scope = '' AND reason = 'disagreement' AND resolved_at IS NULL) AS shop_disagrees,
       CASE verdict WHEN 'on_its_way' THEN 'The provider has announced a payment, such as a bank debit, that has not arrived yet.'
                    WHEN 'reversed' THEN 'Its payment was taken back by the provider, or reversed by hand.' END AS meaning
FROM paidonce.order_status($1)

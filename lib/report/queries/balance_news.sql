-- What storing some lines would add: fees by currency, and each new payout. $1 scope, $2 as balance_note takes them
SELECT CASE WHEN is_payout THEN id END AS payout_id, currency, count(*) AS lines, sum(change) AS fee
FROM (SELECT line.id, line.currency, -line.fee - coalesce(known.fee, 0) AS change, line.kind, known.kind IS NULL AS is_new
      FROM jsonb_to_recordset($2) AS line (kind text, payment text, id text, currency text, fee numeric, key text)
      LEFT JOIN LATERAL (
          SELECT kind, fee FROM paidonce.balance_lines
          WHERE payment_id = coalesce(line.payment, '') AND kind = line.kind AND scope = $1
            AND item_id IN (coalesce(line.id, ''), concat(line.id, ':', line.key))
            AND (row_key = line.key) IS NOT FALSE LIMIT 1) known ON true) stated,
     (VALUES (false), (true)) _ (is_payout)
WHERE CASE WHEN is_payout THEN kind = 'payout' AND is_new ELSE change <> 0 END
GROUP BY 1, 2

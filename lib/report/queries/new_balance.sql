-- The fees and payouts that an export has added. $1 scope, $2 a JSON array of what balance_news gave before
SELECT news.payout_id, news.currency, sum(lines) AS lines,
       CASE WHEN news.payout_id IS NULL THEN -sum(fee)
            ELSE (SELECT min(amount) FROM paidonce.payouts
                  WHERE payout_id = news.payout_id AND scope = $1 AND currency = news.currency) END AS amount
FROM jsonb_array_elements($2) chunk,
     jsonb_to_recordset(chunk->'balance_news') AS news (payout_id text, currency text, lines bigint, fee numeric)
GROUP BY 1, 2 ORDER BY 1 NULLS FIRST, 2

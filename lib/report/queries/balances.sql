-- $1 an account, or NULL for all
SELECT account, balance, currency FROM paidonce.accounts WHERE $1::text IS NULL OR account = $1
ORDER BY account, currency

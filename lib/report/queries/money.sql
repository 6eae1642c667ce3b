-- What the last 30 days moved.
SELECT currency, is_prepaid, sum(money_in) AS money_in, sum(money_out) AS money_out, sum(money_in + money_out) AS net
FROM paidonce.money_hours WHERE hour > now() - interval '30 days' GROUP BY 1, 2 ORDER BY 2, 1

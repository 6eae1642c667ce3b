-- Where an account's next page starts, if there is one. $1 the account, $2 this page's start
SELECT to_jsonb(page.first) #>> '{}' AS before
FROM (SELECT min(at) AS first FROM paidonce.account_page($1, $2)) page
WHERE EXISTS (SELECT FROM paidonce.account_page($1, page.first))

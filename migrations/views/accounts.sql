-- One exact balance per account and currency.
CREATE OR REPLACE VIEW paidonce.accounts AS
SELECT account, currency, sum(amount) AS balance FROM paidonce.balances GROUP BY account, currency;

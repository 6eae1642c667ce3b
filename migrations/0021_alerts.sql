-- What alerts need to remember. No table that is large is read.

-- An alert has named the item since it was last opened.
ALTER TABLE paidonce.attention_items ADD is_alerted boolean NOT NULL DEFAULT false;

-- The configured sources, each with its scope and whether it has an api_key.
ALTER TABLE paidonce.installation ADD sources jsonb;

-- An account.low job has been made since money last came in. Headroom now also ends at zero, so each account's next
-- debit shares it out afresh.
ALTER TABLE paidonce.balances ADD is_reported_low boolean NOT NULL DEFAULT false;
UPDATE paidonce.balances SET headroom = 0 WHERE headroom IS NULL;

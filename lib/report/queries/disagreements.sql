-- With [orders] watch_only, the latest orders on which the shop and the money disagree.
SELECT order_id, detail FROM paidonce.attention_items
WHERE resolved_at IS NULL AND reason = 'disagreement' ORDER BY id DESC LIMIT 20

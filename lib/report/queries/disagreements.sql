-- With [orders] watch_only, the latest orders on which the shop and paidonce differ.
SELECT * FROM paidonce.watch_disagreements() LIMIT 100

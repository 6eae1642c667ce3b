-- Whether this transaction has logged an action.
SELECT EXISTS (SELECT FROM (SELECT done_at FROM paidonce.actions ORDER BY id DESC LIMIT 1000) latest
               WHERE done_at = now()) AS is_logged

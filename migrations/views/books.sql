-- Fees and payouts. Those two views are public: a column may be added at the end, and none may change.

-- The balance lines that count: a payment's line makes way for those of its captures, and of the two lines of a refund
-- or chargeback that has two ids (pairing.sql), the one that says more counts.
CREATE OR REPLACE VIEW paidonce.balance_counted AS
SELECT * FROM paidonce.balance_lines b
WHERE CASE
    WHEN kind = 'payment' AND item_id = '' THEN NOT EXISTS (
        SELECT FROM paidonce.balance_lines o
        WHERE o.payment_id = b.payment_id AND o.item_id > '' AND o.kind = b.kind AND o.scope = b.scope
          AND (o.fee IS NOT NULL OR b.fee IS NULL))
    WHEN kind LIKE 'refund%' OR kind LIKE 'chargeback%' THEN NOT EXISTS (
        SELECT FROM paidonce.payment_facts t, paidonce.balance_lines o
        WHERE t.item_id <> t.reported_id
          AND (t.payment_id, t.scope, t.kind) = (b.payment_id, b.scope, replace(b.kind, '_failed', ''))
          AND ARRAY[t.item_id, t.reported_id] && ARRAY[b.item_id, 'file/' || b.item_id]
          AND (o.payment_id, o.kind, o.scope) = (b.payment_id, b.kind, b.scope)
          AND o.item_id = ANY (ARRAY[replace(t.item_id, 'file/', ''), replace(t.reported_id, 'file/', '')])
          AND (o.fee IS NOT NULL, o.payout_id IS NOT NULL, o.item_id) >
              (b.fee IS NOT NULL, b.payout_id IS NOT NULL, b.item_id)
          AND NOT EXISTS (SELECT FROM paidonce.payment_facts
                          WHERE (payment_id, scope, kind, item_id) = (t.payment_id, t.scope, t.kind, t.reported_id)))
    ELSE true END;

-- Every fee, once. It is negative when charged, and positive when given back.
CREATE OR REPLACE VIEW paidonce.fees AS
SELECT b.occurred_at, b.source, b.scope, nullif(b.payment_id, '') AS payment_id, p.order_id, b.fee AS amount,
       b.fee_currency AS currency, b.payout_id, b.kind, nullif(b.item_id, '') AS item_id,
       p.is_foreign IS TRUE AS is_other_shops
FROM paidonce.balance_counted b LEFT JOIN paidonce.payments p ON p.payment_id = b.payment_id AND p.scope = b.scope
WHERE b.fee <> 0;

-- Each balance line beside the payment, refund or chargeback that it is about. The booked amount, in the buyer's
-- currency, is NULL where that cannot be told from the others of its payment, as with a refund that is known only by a
-- running total.
CREATE OR REPLACE VIEW paidonce.balance_movements AS
SELECT b.occurred_at, b.scope, b.kind, b.payment_id, b.item_id, p.order_id, b.payout_id, b.fee, b.fee_currency,
       b.amount, b.currency,
       CASE WHEN f.kind IS NOT NULL OR (b.kind = 'payment' AND b.item_id = '')
            THEN paidonce.balance_signed(b.kind, coalesce(f.amount, p.amount))
            -- A payment that is booked as a whole, and has this one capture.
            WHEN b.kind = 'payment' AND (b.amount IS NULL OR b.currency <> p.currency)
             AND NOT EXISTS (SELECT FROM paidonce.payment_facts
                             WHERE payment_id = b.payment_id AND scope = b.scope AND kind ~ '^(capture|hold)')
             AND NOT EXISTS (SELECT FROM paidonce.balance_lines
                             WHERE payment_id = b.payment_id AND scope = b.scope AND kind = b.kind
                               AND item_id NOT IN ('', b.item_id))
            THEN p.amount END AS booked_amount,
       coalesce(f.currency, p.currency) AS booked_currency,
       CASE WHEN b.kind = 'payment' THEN p.amount_basis IS NOT NULL
            WHEN f.kind IS NOT NULL OR (b.kind = 'refund' AND p.reversed) THEN true
            -- What was never collected is given back like a refund, where the payment's line has all that was held.
            WHEN b.kind = 'refund' AND p.amount <= b.amount + (
                SELECT sum(amount) FROM paidonce.balance_counted
                WHERE payment_id = b.payment_id AND scope = b.scope AND kind = 'payment' AND currency = p.currency)
            THEN true
            ELSE EXISTS (SELECT FROM paidonce.payment_facts
                         WHERE payment_id = b.payment_id AND scope = b.scope AND kind IN (b.kind, b.kind || '_total'))
       END AS is_on_record, p.is_foreign
FROM paidonce.balance_counted b
LEFT JOIN paidonce.payments p ON p.payment_id = b.payment_id AND p.scope = b.scope
LEFT JOIN LATERAL (
    SELECT kind, amount, currency FROM paidonce.payment_facts
    WHERE p.has_facts AND payment_id = b.payment_id AND scope = b.scope
      AND kind = CASE b.kind WHEN 'payment' THEN 'captured' ELSE b.kind END
      AND ARRAY[item_id, reported_id] && ARRAY[b.item_id, 'file/' || b.item_id]
    ORDER BY item_id <> b.item_id, amount IS NULL, place LIMIT 1) f ON true;

-- The payouts that each provisional one may be: those of about its time to which nothing is known to belong. An export
-- gives the day of arrival, which may be a long weekend after the payout was made.
CREATE OR REPLACE VIEW paidonce.payout_candidates AS
SELECT p.item_id AS provisional_id, p.scope, p.currency, c.item_id AS payout_id, -c.amount AS amount,
       abs(extract(epoch FROM c.occurred_at - p.occurred_at)) AS distance_s
FROM paidonce.balance_lines p
JOIN paidonce.balance_lines c
  ON c.kind = 'payout' AND c.scope = p.scope AND NOT c.is_provisional AND c.currency = p.currency
 AND c.occurred_at BETWEEN p.occurred_at - interval '120 hours' AND p.occurred_at + interval '48 hours'
WHERE p.payment_id = '' AND p.kind = 'payout' AND p.is_provisional
  AND NOT EXISTS (SELECT FROM paidonce.balance_lines WHERE payout_id = c.item_id AND scope = c.scope);

-- Every payout, once for each of its currencies, and how far what belongs to it explains it. One whose amount was never
-- stated has that of its lines. A provisional one is left out while it may be a part of another, as it is when a file
-- ends in the middle of a payout.
CREATE OR REPLACE VIEW paidonce.payouts AS
SELECT paidonce.payout_time(b.occurred_at) AS paid_at, b.source, b.scope, b.item_id AS payout_id, a.amount, b.currency,
       a.explained, a.amount - a.explained AS unexplained,
       CASE WHEN failure.kind IS NOT NULL THEN 'failed' WHEN s.lines = 0 THEN 'not_itemised'
            WHEN a.amount = a.explained THEN 'explained' ELSE 'unexplained' END AS state,
       paidonce.payout_time(failure.occurred_at) AS failed_at
FROM paidonce.balance_lines b
LEFT JOIN paidonce.balance_lines failure
  ON (failure.payment_id, failure.item_id, failure.kind, failure.scope, failure.paid_in) =
     ('', b.item_id, 'payout_failed', b.scope, ''),
LATERAL (SELECT count(*) AS lines, sum(gross + fee) AS listed,
                sum(CASE WHEN is_on_record THEN gross ELSE 0 END + fee) AS explained
         FROM (SELECT coalesce(paidonce.movement_gross(b.currency, l.amount, l.currency, l.booked_amount,
                                                       l.booked_currency), 0),
                      CASE WHEN l.fee_currency = b.currency THEN l.fee ELSE 0 END, l.is_on_record
               FROM paidonce.balance_movements l
               WHERE l.payout_id = b.item_id AND l.scope = b.scope) AS _ (gross, fee, is_on_record)) s,
LATERAL (SELECT coalesce(-b.amount, s.listed), coalesce(s.explained, 0 * b.amount)) AS a (amount, explained)
WHERE b.payment_id = '' AND b.kind = 'payout' AND a.amount IS NOT NULL
  AND NOT (b.is_provisional AND EXISTS (
      SELECT FROM paidonce.payout_candidates
      WHERE (provisional_id, scope, currency) = (b.item_id, b.scope, b.currency)));

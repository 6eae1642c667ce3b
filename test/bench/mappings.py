"""The shops' [orders] settings that figures compare, each with the SQL that it needs."""
from dataclasses import dataclass


@dataclass
class Mapping:
    settings: str = ""
    sql: str = ""


PLAIN = Mapping()
# As in the recipes of docs/shops.md.
SET_PAID = Mapping("payable = pending\nset_paid = paid_at = payment.time, updated_at = now(), payment_id = payment.id",
                   "ALTER TABLE orders ADD paid_at timestamptz, ADD updated_at timestamptz, ADD payment_id text")
# As in docs/orders.md.
ON_PAID = Mapping("payable = pending\non_paid = public.record_payment",
                  """CREATE TABLE shop_payments (order_id text, payment_id text, amount numeric);
                     CREATE FUNCTION record_payment(job jsonb) RETURNS void LANGUAGE sql AS $$
                         INSERT INTO public.shop_payments VALUES (job->>'order_id', job->>'payment_id', (job->>'amount')::numeric) $$""")

-- The provider's other id for a payment, as the event that reported it as paid has it.
ALTER TYPE paidonce.event ADD ATTRIBUTE charge_id text;
ALTER TYPE paidonce.ordinary_event ADD ATTRIBUTE charge_id text;
ALTER TABLE paidonce.event_log ADD charge_id text;

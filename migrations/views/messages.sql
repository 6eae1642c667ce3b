-- One row per message.
CREATE OR REPLACE VIEW paidonce.messages AS
SELECT created_at, source, scope, message_id, account, status, event_id, sender, recipient, text FROM paidonce.inbox;

"""The audit names what was corrupted, and the ledger defends itself."""
from rig import same
from senders import charged, dispute, prepaid, refund, session, top_up

UNGUARD = "ALTER TABLE paidonce.ledger_entries DISABLE TRIGGER append_only;"
COPY = """INSERT INTO paidonce.ledger_entries (occurred_at, source, scope, event_id, kind, subject, operation, amount, currency, amount_basis)
          SELECT occurred_at, source, scope, event_id, kind, subject, operation, amount, currency, amount_basis
          FROM paidonce.ledger_entries WHERE id = 1"""
UNKEY = "ALTER TABLE paidonce.ledger_entries DROP CONSTRAINT one_entry_per_event, DROP CONSTRAINT one_entry_per_operation;"
CORRUPTIONS = [
    ("event_booked_twice operation_booked_twice", UNKEY + COPY),
    ("ledger_unprotected", UNGUARD),
    ("payment_not_booked", UNGUARD + "DELETE FROM paidonce.ledger_entries WHERE id = 1"),
    ("payment_not_booked", UNGUARD + "DELETE FROM paidonce.ledger_entries WHERE kind = 'chargeback'"),
    ("payment_booked_wrongly", UNGUARD + "UPDATE paidonce.ledger_entries SET amount = amount - 0.01 WHERE kind = 'refund'"),
    ("payment_booked_wrongly", UNGUARD + "UPDATE paidonce.ledger_entries SET currency = 'USD' WHERE id = 1"),
    ("malformed_entry", UNGUARD + "UPDATE paidonce.ledger_entries SET amount = -amount WHERE kind = 'debit'"),
    ("event_not_booked balance_wrong", UNGUARD + "DELETE FROM paidonce.ledger_entries WHERE kind = 'credit'"),
    ("reversal_wrong", UNGUARD + "UPDATE paidonce.ledger_entries SET amount = 1 WHERE kind = 'debit_reversed'"),
    ("entry_without_event", "DELETE FROM paidonce.event_log WHERE subject = 'pi_1'"),
    ("entry_without_payment event_not_booked fulfilled_unpaid", "DELETE FROM paidonce.payments"),
    ("event_not_booked", "DELETE FROM paidonce.inbox"),
    ("event_not_booked", "DELETE FROM paidonce.payment_facts WHERE kind = 'dispute'"),
    ("payment_booked_wrongly", "UPDATE paidonce.payment_facts SET kind = 'captured', amount = 7 WHERE kind = 'paid'"),
    ("refund_total_wrong", "UPDATE paidonce.payments SET refunded = 0"),
    ("balance_wrong", "UPDATE paidonce.balances SET amount = amount + 0.0001"),
    ("reversal_not_booked", "INSERT INTO paidonce.early_reversals VALUES ('m1', 'prepaid', 'debit', 'e')"),
    ("fulfilled_twice job_without_run", "INSERT INTO paidonce.outbox_jobs (id, topic, scope, subject, order_id) VALUES ('x', 'order.paid', '', 'o1', 'o1')"),
    ("fulfilment_missing message_jobs_wrong", "DELETE FROM paidonce.outbox_jobs"),
    ("fulfilment_missing", "UPDATE paidonce.outbox_runs SET state = 'cancelled'; UPDATE paidonce.settlements SET waived = 7"),
    ("refund_state_wrong", "UPDATE paidonce.settlements SET covered = false"),
    ("settlement_missing", "DELETE FROM paidonce.settlements"),
    ("job_stuck", "UPDATE paidonce.outbox_runs SET held_back = true"),
]


def _stocked(shop):
    shop.open("stripe", "prepaid").order("o1")
    for event in (session("pi_1", "o1"), refund("pi_1", "a", 300), dispute("pi_1", "funds_withdrawn", "lost", 700), top_up("acme"),
                  charged("acme", "m1"), prepaid("message.refunded", "acme", message_id="m1"),
                  prepaid("message.received", "acme", message_id="m2", text="hello")):
        shop.send(event)
    return shop


def test_each_corruption_is_named(shop):
    same(_stocked(shop).cli("audit"), "Violations: 0 (events: 7, ledger entries: 6, jobs: 4)\n", "before")
    for names, corruption in CORRUPTIONS:
        found = shop.sql(f"BEGIN; {corruption}; SELECT violation FROM paidonce.audit(); ROLLBACK").split()
        assert set(names.split()) <= set(found), f"{corruption}: found only {found}"
    shop.sql("UPDATE paidonce.balances SET amount = 1")
    assert "balance_wrong: acme: 1 USD, but its entries come to 20.0000" in shop.cli("audit", expect=1)


def test_ledger_refuses_every_change(shop):
    _stocked(shop)
    for statement in ("UPDATE paidonce.ledger_entries SET amount = 0", "DELETE FROM paidonce.ledger_entries", "TRUNCATE paidonce.ledger_entries",
                      "UPDATE paidonce.ledger SET amount = 0", "DELETE FROM paidonce.ledger", "TRUNCATE paidonce.ledger", COPY):
        try:
            shop.sql(statement)
        except AssertionError as refusal:
            assert any(cause in str(refusal) for cause in ("append-only", "view", "not a table", "one_entry_per")), refusal
        else:
            raise AssertionError(f"accepted: {statement}")
    same(shop.count("ledger"), 6, "entries")

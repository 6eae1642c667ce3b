#include "actions/reverse.h"

#include "report/query.h"
#include "store/receive.h"

#include <string.h>

/* An entry is reversed by the fact that a provider would send for it. That keeps the payment, the
 * order and the balance in step, and makes the provider's own reversal a repeat of this one. */
static const struct opposite {
    const char *kind;
    enum fact fact;
} opposites[] = {
    {"payment", FACT_PAYMENT_REVERSED},       {"refund", FACT_REFUND_FAILED},
    {"chargeback", FACT_CHARGEBACK_REVERSED}, {"credit", FACT_CREDIT_REVERSED},
    {"debit", FACT_DEBIT_REVERSED},
};

static bool describe(struct arena *arena, const struct rows *entry, struct event *event,
                     struct error *err) {
    const char *kind = rows_text(entry, 0, "kind");
    const struct opposite *opposite = opposites;
    if (strcmp(kind, "tax") == 0)
        return FAIL(err, CAUSE_INPUT, "the tax follows its top-up; reverse that payment's entry");
    while (strcmp(opposite->kind, kind) != 0)
        if (++opposite == opposites + COUNT(opposites))
            return FAIL(
                err, CAUSE_INPUT,
                "that entry is itself a reversal; book the money anew with `paidonce record`");
    *event = (struct event){.id = arena_printf(arena, "reverse:%s", rows_text(entry, 0, "id")),
                            .type = fact_kinds[opposite->fact].name,
                            .facts = BIT(opposite->fact),
                            .occurred_at = rows_integer(entry, 0, "mistaken_at")};
    struct fact_kind takes = facts_combined(event->facts);
    for (int field = 0; field < FIELD_COUNT; field++)
        if ((takes.needs | takes.takes) & BIT(field) & ~BIT(FIELD_ORDER))
            event->fields[field] = rows_text(entry, 0, field_kinds[field].column);
    return true;
}

/* Finds the new entry, and fails unless it mirrors the old one, or the refund that that is a part
 * of. A debit's reversal is all that its message has cost, which may be several entries. */
static bool confirm(struct action action, const struct rows *entry, const struct event *event,
                    const char **booked, struct error *err) {
    struct rows *rows = db_query(action.db,
                                 "SELECT r.id, r.amount IS NOT DISTINCT FROM -o.amount OR"
                                 "  (o.kind = 'refund' AND r.amount > -o.amount) OR"
                                 "  o.kind = 'debit' AS mirrors"
                                 " FROM paidonce.ledger_entries o JOIN paidonce.ledger_entries r"
                                 " ON r.event_id = $2 AND r.scope = o.scope WHERE o.id = $1",
                                 DB_ARGS(rows_text(entry, 0, "id"), event->id), err);
    if (rows == NULL)
        return false;
    if (rows_count(rows) > 0 && rows_boolean(rows, 0, "mirrors"))
        *booked = arena_text(action.arena, rows_text(rows, 0, "id"));
    rows_free(rows);
    return *booked != NULL || FAIL(err, CAUSE_INPUT,
                                   "nothing was booked: that entry has been reversed already, or "
                                   "its payment has refunds "
                                   "that must be reversed first");
}

static bool reverse(struct action action, const struct rows *entry, const char **booked,
                    struct error *err) {
    struct source source = {.name = rows_text(entry, 0, "source"),
                            .scope = rows_text(entry, 0, "scope")};
    const char *id = rows_text(entry, 0, "id"), *payment = rows_text(entry, 0, "payment_id");
    struct event event;
    if (!describe(action.arena, entry, &event, err))
        return false;
    const char *decision =
        store_receive(action.db, action.arena,
                      &(struct arrival){.source = &source, .via = VIA_MANUAL}, &event, err);
    return decision != NULL &&
           (strcmp(decision, "duplicate") != 0 ||
            FAIL(err, CAUSE_INPUT, "nothing was booked: entry %s has been reversed already", id)) &&
           confirm(action, entry, &event, booked, err) &&
           action_log(action, "reverse", payment ? payment : rows_text(entry, 0, "account"),
                      arena_printf(action.arena, "entry %s, by entry %s", id, *booked), err);
}

bool action_reverse(struct action action, const char *entry_id, const char **booked,
                    struct error *err) {
    *booked = NULL;
    if (!text_to_count(span_of(entry_id), &(int64_t){0}))
        return FAIL(err, CAUSE_USAGE, "LEDGER_ID is a number from `paidonce export ledger`");
    struct rows *entry =
        db_query(action.db, query_text("entry_to_reverse"), DB_ARGS(entry_id), err);
    bool ok = entry != NULL &&
              (rows_count(entry) > 0 ||
               FAIL(err, CAUSE_NOT_FOUND, "the ledger has no entry %s", entry_id)) &&
              reverse(action, entry, booked, err);
    rows_free(entry);
    return ok;
}

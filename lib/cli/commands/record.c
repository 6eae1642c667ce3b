#include "base/encoding.h"
#include "base/timestamp.h"
#include "cli/action.h"
#include "store/receive.h"

#include <string.h>

static bool read_fact(const char *name, enum fact *fact, struct error *err) {
    static const enum fact facts[] = {
        FACT_PAID, FACT_REFUND, FACT_CHARGEBACK, FACT_CHARGEBACK_REVERSED, FACT_CREDIT, FACT_DEBIT};
    const char *names[COUNT(facts)];
    for (size_t i = 0; i < COUNT(facts); i++)
        names[i] = fact_kinds[facts[i]].name;
    size_t index;
    if (!settings_choose(name, names, COUNT(names), &index, err)) {
        error_wrap(err, "FACT");
        err->cause = CAUSE_USAGE;
        return false;
    }
    *fact = facts[index];
    return true;
}

/* The flags have the names of the fields. */
static bool read_fields(const struct invocation *call, const struct fact_kind *kind,
                        struct event *event, struct error *err) {
    unsigned needs = kind->needs | BIT(FIELD_AMOUNT) | BIT(FIELD_CURRENCY);
    for (int field = 0; field < FIELD_COUNT; field++) {
        const char *name = field_kinds[field].name, *value = command_flag(call, name);
        if (value == NULL && (needs & BIT(field)))
            return FAIL(err, CAUSE_USAGE, "%s needs --%s", kind->name, name);
        if (value != NULL && !((needs | kind->takes) & BIT(field)))
            return FAIL(err, CAUSE_USAGE, "%s takes no --%s", kind->name, name);
        if (value != NULL &&
            (*value == '\0' || strlen(value) > ID_BYTES || !text_is_utf8(span_of(value))))
            return FAIL(err, CAUSE_USAGE, "--%s takes 1 to %d bytes of UTF-8", name, ID_BYTES);
        event->fields[field] = value;
    }
    if (kind == &fact_kinds[FACT_PAID] &&
        !event->fields[FIELD_ORDER] == !event->fields[FIELD_ACCOUNT])
        return FAIL(err, CAUSE_USAGE, "paid needs either --order or --account");

    struct amount amount;
    char *currency = arena_alloc(call->arena, CURRENCY_SIZE);
    if (!amount_parse(event->fields[FIELD_AMOUNT], 0, &amount, err))
        return FAIL(err, CAUSE_USAGE, "--amount takes a decimal without a sign, such as 1234.50");
    if (!currency_parse(event->fields[FIELD_CURRENCY], currency))
        return FAIL(err, CAUSE_USAGE, "--currency takes a code such as EUR");
    event->fields[FIELD_AMOUNT] =
        amount_format(&amount, arena_alloc(call->arena, AMOUNT_TEXT_SIZE));
    event->fields[FIELD_CURRENCY] = currency;
    return true;
}

/* The same entry has the same id, so that a repeat is a duplicate. */
static const char *event_id(struct arena *arena, const struct event *event) {
    const char *all = event->type;
    for (int field = 0; field < FIELD_COUNT; field++) {
        const char *value = event->fields[field] ? event->fields[field] : "";
        all = arena_printf(arena, "%s %zu:%s", all, strlen(value), value);
    }
    return arena_printf(arena, "manual:%.24s", sha256_hex(arena, span_of(all)));
}

static bool read_event(const struct invocation *call, struct event *event, struct error *err) {
    enum fact fact;
    const char *at;
    if (!read_fact(command_operand(call, 1), &fact, err) || !command_time(call, "at", &at, err))
        return false;
    *event = (struct event){.type = fact_kinds[fact].name, .facts = BIT(fact)};
    if (at != NULL)
        timestamp_parse(at, &event->occurred_at);
    if (!read_fields(call, &fact_kinds[fact], event, err))
        return false;
    event->id = event_id(call->arena, event);
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    struct arrival arrival = {.source = action_source(call, err), .via = VIA_MANUAL};
    struct event event;
    struct action action;
    if (arrival.source == NULL || !read_event(call, &event, err) ||
        !action_read(call, NULL, &action, err) || !db_begin(call->db, DB_WRITE, err))
        return false;
    const char *const *fields = event.fields;
    const char *decision = store_receive(call->db, call->arena, &arrival, &event, err);
    bool ok = decision != NULL &&
              (strcmp(decision, "duplicate") == 0 ||
               (db_exec(call->db, "SELECT paidonce.manual_check($1, $2)",
                        DB_ARGS(arrival.source->scope, event.id), err) &&
                action_log(call->db, action, "record",
                           fields[fields[FIELD_PAYMENT] ? FIELD_PAYMENT : FIELD_ACCOUNT],
                           arena_printf(call->arena, "%s %s %s", event.type, fields[FIELD_AMOUNT],
                                        fields[FIELD_CURRENCY]),
                           err)));
    return db_end(call->db, ok, err) && printf("%s: %s\n", event.id, decision) >= 0;
}

static const struct flag flags[] = {
    {"payment", "ID", "the payment; for a bank transfer, its reference"},
    {"order", "ORDER", "the order that it pays"},
    {"account", "ACCOUNT", "the prepaid account"},
    {"id", "ID", "the refund, dispute, credit or debit; the provider's own, if it has one"},
    {"amount", "AMOUNT", "in major units"},
    {"currency", "CODE", "such as EUR"},
    {"at", "TIME", "when the money moved, if not now"},
    ACTION_FLAGS,
    {0},
};

const struct command command_record = {
    .usage = {.name = "record",
              .operands = "SOURCE FACT",
              .least = 2,
              .most = 2,
              .summary =
                  "Book money that no webhook reports, such as a bank transfer.\n"
                  "FACT is paid, refund, chargeback, chargeback_reversed, credit or debit.\n"
                  "SOURCE is manual for money that went through no provider. Safe to repeat.",
              .flags = flags,
              .examples = "paidonce record manual paid --payment BANK-77 --order A-1001 --amount "
                          "19.99 --currency EUR --reason transfer\n"
                          "paidonce record shop refund --payment pi_123 --id cash-1 --amount 5 "
                          "--currency EUR --reason damaged\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};

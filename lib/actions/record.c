#include "actions/record.h"

#include "base/encoding.h"
#include "report/period.h"
#include "store/receive.h"

#include <string.h>

const enum fact recordable_facts[RECORDABLE_FACTS] = {
    FACT_PAID, FACT_REFUND, FACT_CHARGEBACK, FACT_CHARGEBACK_REVERSED, FACT_CREDIT, FACT_DEBIT};

static bool read_fact(const char *name, enum fact *fact, struct error *err) {
    const char *names[RECORDABLE_FACTS];
    for (size_t i = 0; i < RECORDABLE_FACTS; i++)
        names[i] = fact_kinds[recordable_facts[i]].name;
    size_t index;
    if (!settings_choose(name, names, COUNT(names), &index, err)) {
        error_wrap(err, "FACT");
        err->cause = CAUSE_USAGE;
        return false;
    }
    *fact = recordable_facts[index];
    return true;
}

static bool read_fields(struct arena *arena, const struct entry *entry,
                        const struct fact_kind *kind, struct event *event, struct error *err) {
    unsigned needs = kind->needs | BIT(FIELD_AMOUNT) | BIT(FIELD_CURRENCY);
    for (int field = 0; field < FIELD_COUNT; field++) {
        const char *name = field_kinds[field].name, *value = entry->fields[field];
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
    char *currency = arena_alloc(arena, CURRENCY_SIZE);
    if (!amount_parse(event->fields[FIELD_AMOUNT], 0, &amount, err))
        return FAIL(err, CAUSE_USAGE, "--amount takes a decimal without a sign, such as 1234.50");
    if (!currency_parse(event->fields[FIELD_CURRENCY], currency))
        return FAIL(err, CAUSE_USAGE, "--currency takes a code such as EUR");
    event->fields[FIELD_AMOUNT] = amount_format(&amount, arena_alloc(arena, AMOUNT_TEXT_SIZE));
    event->fields[FIELD_CURRENCY] = currency;
    return true;
}

static bool read_time(struct action action, const char *at, int64_t *unix_s, struct error *err) {
    return at == NULL ||
           (period_enter_zone(action.db, action.arena, action.config->books.zone, err) != NULL &&
            period_read_moment(action.db, action.arena, at, unix_s, err));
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

static bool check_and_log(struct action action, const struct source *source,
                          const struct event *event, struct error *err) {
    const char *const *fields = event->fields;
    return db_exec(action.db, "SELECT paidonce.manual_check($1, $2)",
                   DB_ARGS(source->scope, event->id), err) &&
           db_exec(action.db, "SELECT paidonce.action_log($1, $2, 'record', $3, $4, $5)",
                   DB_ARGS(action.actor, action.reason,
                           fields[fields[FIELD_PAYMENT] ? FIELD_PAYMENT : FIELD_ACCOUNT],
                           arena_printf(action.arena, "%s %s %s", event->type, fields[FIELD_AMOUNT],
                                        fields[FIELD_CURRENCY]),
                           source->scope),
                   err);
}

bool action_record_within(struct action action, const struct source *source,
                          const struct entry *entry, struct recorded *recorded, struct error *err) {
    enum fact fact;
    if (!read_fact(entry->fact, &fact, err))
        return false;
    struct event event = {.type = fact_kinds[fact].name, .facts = BIT(fact)};
    if (!read_fields(action.arena, entry, &fact_kinds[fact], &event, err) ||
        !read_time(action, entry->at, &event.occurred_at, err))
        return false;
    event.id = event_id(action.arena, &event);
    const char *decision =
        store_receive(action.db, action.arena,
                      &(struct arrival){.source = source, .via = VIA_MANUAL}, &event, err);
    *recorded = (struct recorded){event.id, decision};
    return decision != NULL &&
           (strcmp(decision, "duplicate") == 0 || check_and_log(action, source, &event, err));
}

bool action_record(struct action action, const struct source *source, const struct entry *entry,
                   struct recorded *recorded, struct error *err) {
    return db_begin(action.db, DB_WRITE, err) &&
           db_end(action.db, action_record_within(action, source, entry, recorded, err), err);
}

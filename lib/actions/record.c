#include "actions/record.h"

#include "base/encoding.h"
#include "document/cell.h"
#include "money/currency.h"
#include "report/period.h"
#include "report/query.h"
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

static bool read_fields(const struct entry *entry, const struct fact_kind *kind,
                        struct event *event, struct error *err) {
    const char *noun = kind == &fact_kinds[FACT_PAID] ? "payment" : "entry";
    unsigned needs = kind->needs | BIT(FIELD_AMOUNT) | BIT(FIELD_CURRENCY);
    for (int field = 0; field < FIELD_COUNT; field++) {
        const char *name = field_kinds[field].name, *value = entry->fields[field];
        if (value == NULL && (needs & BIT(field)))
            return FAIL(err, CAUSE_USAGE, "this %s needs --%s", noun, name);
        if (value != NULL && !((needs | kind->takes) & BIT(field)))
            return FAIL(err, CAUSE_USAGE, "this %s takes no --%s", noun, name);
        if (value != NULL &&
            (*value == '\0' || strlen(value) > ID_BYTES || !text_is_utf8(span_of(value))))
            return FAIL(err, CAUSE_USAGE, "--%s takes 1 to %d bytes of UTF-8", name, ID_BYTES);
        event->fields[field] = value;
    }
    if (kind == &fact_kinds[FACT_PAID] &&
        !event->fields[FIELD_ORDER] == !event->fields[FIELD_ACCOUNT])
        return FAIL(err, CAUSE_USAGE, "a payment needs either --order or --account");
    return true;
}

/* Whether ISO 4217 says how many decimals it has. */
static bool has_minor_unit(const char *currency) {
    return currency_decimals(currency) != 2 ||
           (strlen(currency) == 3 && strstr(currencies_in_hundredths, currency) != NULL);
}

/* `is_fine` if three decimals are so usual that 1.250 is one and a quarter. */
static bool read_amount(const char *text, const char *currency, bool is_fine, struct amount *amount,
                        struct error *err) {
    const char *own = cell_currency(text);
    char mark = (char)(is_fine && strchr(text, ',') == NULL ? '.' : cell_decimal_mark(text));
    struct signed_amount read;
    if (own != NULL ? !text_equal(own, currency)
                    : strchr(text, '$') && currency_has_symbol(currency))
        return FAIL(err, CAUSE_USAGE, "--amount: its symbol is not that of %s", currency);
    if (cell_sign(text) == SIGN_ZERO || cell_sign(text) == SIGN_NEGATIVE)
        return FAIL(err, CAUSE_USAGE, "--amount: it must be more than zero, also for a refund");
    if (cell_sign(text) == SIGN_POSITIVE && mark == 0 &&
        strpbrk(text, currency_decimals(currency) > 0 ? ".," : ".") != NULL)
        return FAIL(err, CAUSE_USAGE,
                    "--amount: %.40s could have decimals or thousands; write it as in 1250 or 1.25",
                    text);
    if (!cell_signed_amount(text, mark, currency, -1, &read, err))
        return FAIL(err, CAUSE_USAGE, "--amount takes a decimal number of %s, such as 1234.50",
                    currency);
    *amount = read.size;
    return true;
}

/* A prepaid account is charged in fractions of a cent. */
static bool read_money(struct arena *arena, const struct entry *entry, struct event *event,
                       struct error *err) {
    const char *typed = event->fields[FIELD_CURRENCY], *symbol = cell_currency(typed);
    char *currency = arena_alloc(arena, CURRENCY_SIZE);
    if (!currency_parse(symbol ? symbol : typed, currency))
        return FAIL(err, CAUSE_USAGE, "--currency takes a code such as EUR");
    int decimals = currency_decimals(currency);
    bool is_prepaid = event->facts & (BIT(FACT_CREDIT) | BIT(FACT_DEBIT));
    bool is_fine = decimals > 2 || !has_minor_unit(currency) || (is_prepaid && !entry->is_typed);
    struct amount amount;
    if (!read_amount(event->fields[FIELD_AMOUNT], currency, is_fine, &amount, err))
        return false;
    if (!is_prepaid && has_minor_unit(currency) && !amount_fits(&amount, decimals))
        return FAIL(err, CAUSE_USAGE, "--amount: %s has %d decimals", currency, decimals);
    event->fields[FIELD_AMOUNT] = amount_format(&amount, arena_alloc(arena, AMOUNT_TEXT_SIZE));
    event->fields[FIELD_CURRENCY] = currency;
    return true;
}

static bool read_time(struct action action, const char *at, int64_t *unix_s, struct error *err) {
    if (period_enter_zone(action.db, action.arena, action.config->books.zone, err) == NULL)
        return false;
    if (at == NULL || period_read_moment(action.db, action.arena, at, unix_s, err))
        return true;
    error_wrap(err, "--at");
    return false;
}

/* An id stands for one movement. Only a script's exact repeat may have it again. */
static bool check_id_is_free(struct action action, const struct source *source,
                             const struct entry *entry, const struct event *event,
                             struct error *err) {
    const char *const *fields = event->fields;
    enum field key = fields[FIELD_ID] ? FIELD_ID : FIELD_PAYMENT;
    const char *earlier =
        db_value(action.db, action.arena, query_text("recorded_before"),
                 DB_ARGS(source->scope, event->type, fields[FIELD_PAYMENT], fields[FIELD_ID],
                         entry->is_typed ? NULL : fields[FIELD_AMOUNT], fields[FIELD_CURRENCY],
                         entry->at ? text_of_integer(action.arena, event->occurred_at) : NULL),
                 err);
    return earlier != NULL &&
           (*earlier == '\0' ||
            FAIL(err, CAUSE_INPUT,
                 "nothing was recorded: --%s: %s. For further money, or to replace a reversed "
                 "entry, use another reference, such as %.255s-2",
                 field_kinds[key].name, earlier, fields[key]));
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

bool action_record(struct action action, const struct source *source, const struct entry *entry,
                   struct recorded *recorded, struct error *err) {
    enum fact fact;
    if (!read_fact(entry->fact, &fact, err))
        return false;
    struct event event = {.type = fact_kinds[fact].name, .facts = BIT(fact)};
    if (!read_fields(entry, &fact_kinds[fact], &event, err) ||
        !read_money(action.arena, entry, &event, err) ||
        !read_time(action, entry->at, &event.occurred_at, err) ||
        !check_id_is_free(action, source, entry, &event, err))
        return false;
    event.id = event_id(action.arena, &event);
    const char *decision =
        store_receive(action.db, action.arena,
                      &(struct arrival){.source = source, .via = VIA_MANUAL}, &event, err);
    *recorded = (struct recorded){event.id, decision};
    return decision != NULL &&
           (strcmp(decision, "duplicate") == 0 || check_and_log(action, source, &event, err));
}

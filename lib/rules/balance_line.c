#include "rules/balance_line.h"

#include "base/sections.h"
#include "base/timestamp.h"
#include "rules/provider.h"

const char *const balance_kind_names[BALANCE_KIND_COUNT + 1] = {
    [BALANCE_PAYMENT] = "payment",
    [BALANCE_REFUND] = "refund",
    [BALANCE_REFUND_FAILED] = "refund_failed",
    [BALANCE_CHARGEBACK] = "chargeback",
    [BALANCE_CHARGEBACK_REVERSED] = "chargeback_reversed",
    [BALANCE_FEE] = "fee",
    [BALANCE_OTHER] = "other",
    [BALANCE_PAYOUT] = "payout",
    [BALANCE_PAYOUT_FAILED] = "payout_failed",
    [BALANCE_KIND_COUNT] = "none",
};

enum {
    PAYMENT = BIT(BALANCE_FIELD_PAYMENT),
    ID = BIT(BALANCE_FIELD_ID),
    CURRENCY = BIT(BALANCE_FIELD_CURRENCY),
    AMOUNT = BIT(BALANCE_FIELD_AMOUNT),
    FEE = BIT(BALANCE_FIELD_FEE),
    PAYOUT = BIT(BALANCE_FIELD_PAYOUT),
    TIME = BIT(BALANCE_FIELD_TIME),
};

/* The fields that each kind needs, and those that it has no use for. */
static const struct {
    unsigned needs, refuses;
} kinds[BALANCE_KIND_COUNT + 1] = {
    [BALANCE_PAYMENT] = {PAYMENT, 0},
    [BALANCE_REFUND] = {PAYMENT | ID, 0},
    [BALANCE_REFUND_FAILED] = {PAYMENT | ID, 0},
    [BALANCE_CHARGEBACK] = {PAYMENT | ID, 0},
    [BALANCE_CHARGEBACK_REVERSED] = {PAYMENT | ID, 0},
    [BALANCE_FEE] = {ID | FEE, AMOUNT},
    [BALANCE_OTHER] = {ID, 0},
    [BALANCE_PAYOUT] = {ID | CURRENCY, PAYMENT | PAYOUT},
    [BALANCE_PAYOUT_FAILED] = {ID, ~(unsigned)(ID | TIME)},
};

static bool read_kind(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    (void)context;
    size_t kind;
    if (!settings_choose(value, balance_kind_names, COUNT(balance_kind_names), &kind, err))
        return false;
    *(enum balance_kind *)target = (enum balance_kind)kind;
    return true;
}

#define AT(member) offsetof(struct balance_rule, member)
#define FIELD(field, key, reader)                                                                  \
    [field] = {key, reader, AT(fields[field]), "/data/" key, SETTING_KEEPS_QUOTES}
static const struct setting settings[] = {
    FIELD(BALANCE_FIELD_PAYMENT, "payment", expression_read),
    FIELD(BALANCE_FIELD_ID, "id", expression_read),
    FIELD(BALANCE_FIELD_CURRENCY, "currency", expression_read),
    FIELD(BALANCE_FIELD_AMOUNT, "amount", sum_read),
    FIELD(BALANCE_FIELD_FEE, "fee", sum_read),
    FIELD(BALANCE_FIELD_PAYOUT, "payout", expression_read),
    FIELD(BALANCE_FIELD_TIME, "time", expression_read),
    {"type", setting_words, AT(types), "order.paid", 0},
    {"when", conditions_read, AT(conditions), "/status is paid", SETTING_REPEATS},
    {"where", filters_read, AT(where), "/fees/*/payer is shop", SETTING_REPEATS},
    {"unit", setting_minor_unit, AT(is_in_minor_units), "minor", 0},
    {"kind", read_kind, AT(kind), "payment", SETTING_REQUIRED},
    {0},
};

bool balance_rule_read(const struct settings_context *context, const struct ini_section *section,
                       struct balance_rules *rules, struct error *err) {
    struct balance_rule *rule = SECTIONS_CLAIM(context->arena, *rules, section, AFTER_INHERITED);
    *rule = (struct balance_rule){.section = section};
    return settings_apply(context, section, settings, rule, err);
}

bool balance_rule_complete(struct balance_rule *rule, const struct expression *payment,
                           struct error *err) {
    struct expression *fields = rule->fields;
    unsigned needs = kinds[rule->kind].needs;
    if ((needs & PAYMENT) && fields[BALANCE_FIELD_PAYMENT].count == 0)
        fields[BALANCE_FIELD_PAYMENT] = *payment;
    if (fields[BALANCE_FIELD_AMOUNT].count > 0 || fields[BALANCE_FIELD_FEE].count > 0)
        needs |= CURRENCY;
    for (int field = 0; field < BALANCE_FIELD_COUNT; field++) {
        const char *key = settings[field].key;
        if (fields[field].count > 0 && (kinds[rule->kind].refuses & BIT(field)))
            return INI_FAIL(err, rule->section, key, "does not go with kind = %s; remove it",
                            balance_kind_names[rule->kind]);
        if (fields[field].count == 0 && (needs & BIT(field)))
            return INI_FAIL(err, rule->section, key, "is missing; add %s = /pointer", key);
    }
    return true;
}

/* A line is worth keeping if it is a payout's own, or has a fee, an amount or a payout. */
static bool has_news(const struct balance_rule *rule, const struct subject *subject) {
    return rule->kind >= BALANCE_PAYOUT ||
           expression_is_present(&rule->fields[BALANCE_FIELD_FEE], subject) ||
           expression_is_present(&rule->fields[BALANCE_FIELD_AMOUNT], subject) ||
           expression_is_present(&rule->fields[BALANCE_FIELD_PAYOUT], subject);
}

static bool read_id(const struct balance_rule *rule, enum balance_field field, bool is_needed,
                    const struct subject *subject, const char **id, struct error *err) {
    return expression_id(&rule->fields[field], subject, id, err) &&
           (*id != NULL || !(is_needed || (kinds[rule->kind].needs & BIT(field))) ||
            FAIL(err, CAUSE_UNREADABLE, "nothing at %s", rule->fields[field].written));
}

static bool read_money(const struct provider *provider, const struct balance_rule *rule,
                       const struct subject *subject, struct balance_line *line,
                       struct error *err) {
    const struct expression *amount = &rule->fields[BALANCE_FIELD_AMOUNT];
    const struct expression *fee = &rule->fields[BALANCE_FIELD_FEE];
    bool has_money = expression_is_present(amount, subject) || expression_is_present(fee, subject);
    const char *written;
    if (!read_id(rule, BALANCE_FIELD_CURRENCY, has_money, subject, &written, err))
        return false;
    if (written == NULL)
        return true;
    char *code = arena_alloc(subject->view.arena, CURRENCY_SIZE);
    if (!currency_parse(written, code))
        return FAIL(err, CAUSE_UNREADABLE, "%s is not a currency code",
                    rule->fields[BALANCE_FIELD_CURRENCY].written);
    line->currency = code;
    struct unit unit = {.minor_decimals = provider_decimals(provider, code),
                        .rounds = provider->rounds};
    if (rule->is_in_minor_units && !provider->minor_units)
        unit.minor_decimals = currency_decimals(code);
    return expression_signed_amount(amount, subject, unit, &line->amount, err) &&
           expression_signed_amount(fee, subject, unit, &line->fee, err);
}

static bool read_line(const struct provider *provider, const struct balance_rule *rule,
                      const struct subject *subject, struct balance_line *line, struct error *err) {
    *line = (struct balance_line){.kind = rule->kind};
    const char *time =
        expression_latest_time(&rule->fields[BALANCE_FIELD_TIME], subject, &line->occurred_at);
    line->is_day = time != NULL && timestamp_is_day(time);
    return read_id(rule, BALANCE_FIELD_PAYMENT, false, subject, &line->payment, err) &&
           read_id(rule, BALANCE_FIELD_ID, false, subject, &line->id, err) &&
           read_id(rule, BALANCE_FIELD_PAYOUT, false, subject, &line->payout, err) &&
           read_money(provider, rule, subject, line, err);
}

bool balance_lines_read(const struct provider *provider, const struct subject *subject,
                        const char *type, struct balance_lines *lines, struct error *err) {
    bool ok = true;
    for (size_t i = 0; i < provider->balance_rules.count; i++) {
        const struct balance_rule *rule = &provider->balance_rules.items[i];
        struct subject seen = *subject;
        struct balance_line line;
        seen.view.where = rule->where;
        if (rule->kind == BALANCE_KIND_COUNT ||
            (rule->types.count > 0 && !patterns_match(rule->types, type)) ||
            !conditions_hold(rule->conditions, seen.view, NULL) || !has_news(rule, &seen))
            continue;
        if (read_line(provider, rule, &seen, &line, err)) {
            *ARENA_PUSH(seen.view.arena, *lines) = line;
        } else {
            error_wrap(err, "[balance %s] was left out", rule->section->name);
            ok = false;
        }
    }
    return ok;
}

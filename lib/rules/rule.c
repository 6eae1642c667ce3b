#include "rules/rule.h"

#include <string.h>

static bool read_facts(const struct settings_context *context, const char *value, void *target,
                       struct error *err) {
    const char *names[FACT_COUNT + 1] = {[FACT_COUNT] = "none"};
    for (int fact = 0; fact < FACT_COUNT; fact++)
        names[fact] = fact_kinds[fact].name;
    struct words words;
    if (!setting_words(context, value, &words, err))
        return false;
    unsigned *facts = target;
    for (size_t i = 0, fact; i < words.count; i++) {
        if (!settings_choose(words.items[i], names, COUNT(names), &fact, err))
            return false;
        if (fact >= FACT_LOOKUP && words.count > 1)
            return FAIL(err, CAUSE_CONFIG, "%s goes with no other fact", names[fact]);
        if (fact == FACT_COUNT)
            break;
        if (fact_kinds[fact].moves_money && facts_combined(*facts).moves_money)
            return FAIL(err, CAUSE_CONFIG, "only one fact of a rule may move money");
        *facts |= BIT(fact) | fact_kinds[fact].implies;
    }
    unsigned of_accounts = BIT(FACT_CREDIT) | BIT(FACT_DEBIT) | BIT(FACT_CREDIT_REVERSED) |
                           BIT(FACT_DEBIT_REVERSED) | BIT(FACT_MESSAGE);
    if ((*facts & of_accounts) &&
        ((facts_combined(*facts).needs & BIT(FIELD_PAYMENT)) || (*facts & BILLING_FACTS)))
        return FAIL(err, CAUSE_CONFIG, "facts of payments do not mix with those of accounts");
    return true;
}

static bool read_covers(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    struct rule *rule = target;
    return sum_read(context, value, ARENA_PUSH(context->arena, rule->covers), err);
}

static bool read_alias(const struct settings_context *context, const char *value, void *target,
                       struct error *err) {
    struct rule *rule = target;
    return expression_read(context, value, ARENA_PUSH(context->arena, rule->aliases), err);
}

static bool read_each(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    const char *star = strstr(value, "/*");
    return ((*value == '/' && text_equal(star, "/*")) ||
            FAIL(err, CAUSE_CONFIG, "must be a pointer that ends in /*")) &&
           setting_text(context, value, target, err);
}

static bool read_audience(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    static const char *const names[] = {"has_api_key", "needs_api_key"};
    size_t index = 0;
    (void)context;
    bool ok = settings_choose(value, names, COUNT(names), &index, err);
    *(enum rule_audience *)target = index == 0 ? FOR_HAS_API_KEY : FOR_NEEDS_API_KEY;
    return ok;
}

static bool read_invoice_is(const struct settings_context *context, const char *value, void *target,
                            struct error *err) {
    static const char *const names[] = {"proration", "maybe_first"};
    return settings_choose(value, names, COUNT(names), &(size_t){0}, err) &&
           setting_text(context, value, target, err);
}

#define AT(member) offsetof(struct rule, member)
static const struct setting own_settings[] = {
    {"type", setting_words, AT(types), "order.paid", 0},
    {"when", conditions_read, AT(conditions), "/status is paid", SETTING_REPEATS},
    {"where", filters_read, AT(where), "/refunds/*/status is done", SETTING_REPEATS},
    {"fact", read_facts, AT(facts), "paid", SETTING_REQUIRED},
    {"note", setting_text, AT(note), "paid too late", SETTING_FREE_TEXT},
    {"refines", setting_text, AT(refines), "paid", 0},
    {"besides", setting_text, AT(besides), "paid", 0},
    {"covers", read_covers, 0, "/data/subtotal", SETTING_KEEPS_QUOTES | SETTING_REPEATS},
    {"held", sum_read, AT(held), "/data/authorised", SETTING_KEEPS_QUOTES},
    {"time", expression_read, AT(time), "/data/refunded_at", SETTING_KEEPS_QUOTES},
    {"first", conditions_read, AT(first), "/billing_reason is initial", SETTING_REPEATS},
    {"tax", sum_read, AT(details[DETAIL_TAX]), "/data/tax", SETTING_KEEPS_QUOTES},
    {"discount", sum_read, AT(details[DETAIL_DISCOUNT]), "/data/discount", SETTING_KEEPS_QUOTES},
    {"reason", expression_read, AT(details[DETAIL_REASON]), "/data/reason", SETTING_KEEPS_QUOTES},
    {"deadline", expression_read, AT(details[DETAIL_DEADLINE]), "/data/due", SETTING_KEEPS_QUOTES},
    {"series", expression_read, AT(details[DETAIL_SERIES]), "/data/token", SETTING_KEEPS_QUOTES},
    {"alias", read_alias, 0, "/data/charge", SETTING_KEEPS_QUOTES | SETTING_REPEATS},
    {"each", read_each, AT(each), "/data/moves/*", 0},
    {"only_if", read_audience, AT(audience), "has_api_key", 0},
    {"invoice_is", read_invoice_is, AT(invoice_is), "proration", 0},
    {"adds", setting_flag, AT(adds), "yes", 0},
    {"cause", expression_read, AT(cause), "/data/refund", SETTING_KEEPS_QUOTES},
};
enum { OWN_SETTINGS = COUNT(own_settings) };

/* The rule's own settings, then one for each field, then the end. */
static void fill_settings(struct setting table[OWN_SETTINGS + FIELD_COUNT + 1]) {
    memcpy(table, own_settings, sizeof own_settings);
    for (size_t field = 0; field < FIELD_COUNT; field++)
        table[OWN_SETTINGS + field] = (struct setting){
            field_kinds[field].name, field == FIELD_AMOUNT ? sum_read : expression_read,
            AT(fields) + field * sizeof(struct expression), "/data/name",
            SETTING_KEEPS_QUOTES | SETTING_MAY_BE_EMPTY};
    table[OWN_SETTINGS + FIELD_COUNT] = (struct setting){0};
}

bool rule_read(const struct settings_context *context, const struct ini_section *section,
               struct rule *rule, struct error *err) {
    struct setting table[OWN_SETTINGS + FIELD_COUNT + 1];
    fill_settings(table);
    *rule = (struct rule){.section = section, .family = section->name};
    return settings_apply(context, section, table, rule, err) &&
           (rule->refines == NULL || rule->besides == NULL ||
            INI_FAIL(err, section, "besides", "does not go with refines; remove one"));
}

const char *rule_parent(const struct rule *rule) {
    return rule->refines ? rule->refines : rule->besides;
}

static unsigned fields_used(const struct rule *rule) {
    struct fact_kind all = facts_combined(rule->facts);
    unsigned used = all.needs | all.takes | (rule->held.count > 0 ? BIT(FIELD_CURRENCY) : 0);
    return rule->adds ? used & (BIT(FIELD_STATUS) | ~(BIT(FIELD_SUBSCRIPTION) - 1)) : used;
}

void rule_inherit(struct arena *arena, struct rule *rule, const struct rule *parent) {
    if (rule->types.count == 0)
        rule->types = parent->types;
    if (rule->first.count == 0 && rule->invoice_is == NULL) {
        rule->first = parent->first;
        rule->invoice_is = parent->invoice_is;
    }
    if (rule->aliases.count == 0)
        rule->aliases = parent->aliases;
    if (rule->audience == FOR_ANY_SOURCE)
        rule->audience = parent->audience;
    rule->each = rule->each ? rule->each : parent->each;
    for (int detail = 0; detail < DETAIL_COUNT; detail++)
        if (rule->details[detail].written == NULL)
            rule->details[detail] = parent->details[detail];
    rule->adds |= parent->adds;
    for (size_t i = 0; i < parent->conditions.count; i++)
        *ARENA_PUSH(arena, rule->conditions) = parent->conditions.items[i];
    for (size_t i = 0; i < parent->where.count; i++)
        *ARENA_PUSH(arena, rule->where) = parent->where.items[i];
    for (int field = 0; field < FIELD_COUNT; field++)
        if (rule->fields[field].written == NULL && (fields_used(rule) & BIT(field)))
            rule->fields[field] = parent->fields[field];
}

bool rule_read_defaults(const struct settings_context *context, const struct ini_section *section,
                        struct rule *defaults, struct error *err) {
    struct setting table[OWN_SETTINGS + FIELD_COUNT + 1];
    fill_settings(table);
    return settings_apply(context, section, table + OWN_SETTINGS, defaults, err);
}

/* The settings that make sense only with certain facts. */
static bool check_qualifiers(const struct rule *rule, struct error *err) {
    if (rule->covers.count > 0 && (!(rule->facts & (BIT(FACT_PAID) | BIT(FACT_INVOICE_PAID))) ||
                                   rule->fields[FIELD_AMOUNT].count == 0))
        return INI_FAIL(err, rule->section, "covers",
                        "goes only with the amount of a payment that is paid; remove it");
    if (rule->held.count > 0 && (!(facts_combined(rule->facts).needs & BIT(FIELD_PAYMENT)) ||
                                 rule->fields[FIELD_CURRENCY].count == 0))
        return INI_FAIL(err, rule->section, "held",
                        "needs a fact about a payment, and a currency; add them or remove it");
    if (rule->each != NULL && !(facts_combined(rule->facts).needs & BIT(FIELD_ID)))
        return INI_FAIL(err, rule->section, "each", "needs a fact that takes an id; remove it");
    return rule->cause.count == 0 || (rule->facts & BIT(FACT_REVIEW)) ||
           INI_FAIL(err, rule->section, "cause", "goes only with the fact review; remove it");
}

static bool check_section(const struct rule *rule, struct error *err) {
    unsigned of_subscriptions = BILLING_FACTS | BIT(FACT_INVOICE_UNKNOWN);
    if (!text_equal(rule->section->kind, "subscription"))
        return !((rule->facts & of_subscriptions) || rule->adds || rule->first.count > 0) ||
               INI_FAIL(err, rule->section, NULL,
                        "it is about subscriptions; call the section [subscription %s]",
                        rule->section->name);
    if (rule->besides != NULL)
        return INI_FAIL(err, rule->section, "besides", "is only for a [rule]; remove it");
    return !rule->adds || (rule->facts & ~(of_subscriptions | BIT(FACT_RENEWAL))) == 0 ||
           INI_FAIL(err, rule->section, "adds",
                    "leaves the money to a [rule]; state only facts about subscriptions");
}

bool rule_leaves_currency_open(const struct rule *rule) {
    return rule->facts == BIT(FACT_REFUND) && text_equal(rule->fields[FIELD_CURRENCY].written, "");
}

bool rule_complete(struct rule *rule, const struct rule *defaults, struct error *err) {
    struct fact_kind all = facts_combined(rule->facts);
    for (int field = 0; field < FIELD_COUNT; field++) {
        struct expression *expression = &rule->fields[field];
        const char *name = field_kinds[field].name;
        bool used = fields_used(rule) & BIT(field);
        if (!used && expression->count > 0)
            return INI_FAIL(err, rule->section, name, "this rule's facts take no %s; remove it",
                            name);
        if (used && expression->written == NULL)
            *expression = defaults->fields[field];
        if (field == FIELD_CURRENCY && rule_leaves_currency_open(rule))
            continue;
        if (field == FIELD_AMOUNT && expression->count > 0 && !rule_leaves_currency_open(rule) &&
            rule->fields[FIELD_CURRENCY].count == 0)
            return INI_FAIL(err, rule->section, "currency",
                            "an amount needs it; add currency = /currency or currency = \"EUR\"");
        if (used && (all.needs & BIT(field)) && expression->count == 0)
            return INI_FAIL(err, rule->section, name,
                            "is missing; add %s = /pointer here or under [fields]", name);
    }
    return check_section(rule, err) && check_qualifiers(rule, err);
}

#include "provider/rule.h"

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
        *facts |= BIT(fact);
    }
    unsigned of_accounts = BIT(FACT_CREDIT) | BIT(FACT_DEBIT) | BIT(FACT_CREDIT_REVERSED) |
                           BIT(FACT_DEBIT_REVERSED) | BIT(FACT_MESSAGE);
    if ((*facts & of_accounts) && (facts_combined(*facts).needs & BIT(FIELD_PAYMENT)))
        return FAIL(err, CAUSE_CONFIG, "facts of payments do not mix with those of accounts");
    return true;
}

enum { OWN_SETTINGS = 4 };

/* The rule's own settings, then one for each field, then the end. */
static void fill_settings(struct setting table[OWN_SETTINGS + FIELD_COUNT + 1]) {
#define AT(member) offsetof(struct rule, member)
    table[0] = (struct setting){"type", setting_words, AT(types), "order.paid", 0};
    table[1] = (struct setting){"when", conditions_read, AT(conditions), "/status is paid",
                                SETTING_REPEATS};
    table[2] = (struct setting){"fact", read_facts, AT(facts), "paid", SETTING_REQUIRED};
    table[3] = (struct setting){"note", setting_text, AT(note), "paid too late", SETTING_FREE_TEXT};
    for (size_t field = 0; field < FIELD_COUNT; field++)
        table[OWN_SETTINGS + field] =
            (struct setting){field_kinds[field].name, expression_read,
                             AT(fields) + field * sizeof(struct expression), "/data/name",
                             SETTING_KEEPS_QUOTES | SETTING_MAY_BE_EMPTY};
    table[OWN_SETTINGS + FIELD_COUNT] = (struct setting){0};
}

bool rule_read(const struct settings_context *context, const struct ini_section *section,
               struct rule *rule, struct error *err) {
    struct setting table[OWN_SETTINGS + FIELD_COUNT + 1];
    fill_settings(table);
    *rule = (struct rule){.section = section};
    return settings_apply(context, section, table, rule, err);
}

bool rule_read_defaults(const struct settings_context *context, const struct ini_section *section,
                        struct rule *defaults, struct error *err) {
    struct setting table[OWN_SETTINGS + FIELD_COUNT + 1];
    fill_settings(table);
    return settings_apply(context, section, table + OWN_SETTINGS, defaults, err);
}

bool rule_complete(struct rule *rule, const struct rule *defaults, struct error *err) {
    struct fact_kind all = facts_combined(rule->facts);
    for (int field = 0; field < FIELD_COUNT; field++) {
        struct expression *expression = &rule->fields[field];
        const char *name = field_kinds[field].name;
        bool used = (all.needs | all.takes) & BIT(field);
        if (!used && expression->count > 0)
            return INI_FAIL(err, rule->section, name, "this rule's facts take no %s; remove it",
                            name);
        if (used && expression->written == NULL)
            *expression = defaults->fields[field];
        if (field == FIELD_AMOUNT && expression->count > 0 &&
            rule->fields[FIELD_CURRENCY].count == 0)
            return INI_FAIL(err, rule->section, "currency",
                            "an amount needs it; add currency = /currency or currency = \"EUR\"");
        if ((all.needs & BIT(field)) && expression->count == 0)
            return INI_FAIL(err, rule->section, name,
                            "is missing; add %s = /pointer here or under [fields]", name);
    }
    return true;
}

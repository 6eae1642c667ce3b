#include "config/orders.h"

#include "config/database.h"
#include "money/currency.h"

static bool read_currency(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    char *code = arena_alloc(context->arena, CURRENCY_SIZE);
    *(const char **)target = code;
    return currency_parse(value, code) || FAIL(err, CAUSE_CONFIG, "is not a currency code");
}

const struct orders_config orders_defaults = {.wait_for_s = 72 * 3600};

#define AT(member) offsetof(struct orders_config, member)
const struct setting orders_settings[] = {
    {"table", setting_qualified_name, AT(table), "public.orders", SETTING_KEEPS_QUOTES},
    {"id_column", setting_identifier, AT(id_column), "id", SETTING_KEEPS_QUOTES},
    {"state_column", setting_identifier, AT(state_column), "state", SETTING_KEEPS_QUOTES},
    {"paid", setting_text, AT(paid), "paid", 0},
    {"payable", setting_words, AT(payable), "pending, failed", 0},
    {"refunded", setting_text, AT(refunded), "refunded", 0},
    {"amount_column", setting_identifier, AT(amount_column), "total", SETTING_KEEPS_QUOTES},
    {"amount_unit", setting_minor_unit, AT(minor_units), "major", 0},
    {"currency_column", setting_identifier, AT(currency_column), "currency", SETTING_KEEPS_QUOTES},
    {"currency", read_currency, AT(currency), "EUR", 0},
    {"wait_for", setting_duration, AT(wait_for_s), "72h", 0},
    {0},
};

enum { REQUIRED_SETTINGS = 4 }; /* the first rows, for a table of the shop's */

static bool check_complete(const struct ini_section *section, struct error *err) {
    for (size_t i = 0; i < REQUIRED_SETTINGS; i++) {
        const struct setting *setting = &orders_settings[i];
        if (ini_find(section, setting->key) == NULL)
            return INI_FAIL(err, section, setting->key, "is missing; add, for example, %s = %s",
                            setting->key, setting->example);
    }
    return true;
}

bool orders_check(struct orders_config *orders, struct error *err) {
    static const char *pending[] = {"pending"};
    const struct ini_section *section = orders->section;
    if (orders->payable.count == 0)
        orders->payable = (struct words){pending, COUNT(pending)};
    if (section->entries.count == (size_t)(ini_find(section, "wait_for") != NULL)) {
        orders->id_column = "id";
        orders->state_column = "state";
        orders->amount_column = "amount";
        orders->currency_column = "currency";
        orders->paid = "paid";
        orders->refunded = "refunded";
        return true;
    }
    if (!check_complete(section, err))
        return false;
    if (words_contain(orders->payable, orders->paid) ||
        words_contain(orders->payable, orders->refunded))
        return INI_FAIL(err, section, "payable",
                        "holds the paid or the refunded state; list only states before payment");
    if (words_contain(orders->payable, "*") && orders->payable.count > 1)
        return INI_FAIL(err, section, "payable", "* covers every state; write it alone");
    if (text_equal(orders->paid, orders->refunded))
        return INI_FAIL(err, section, "refunded", "is the same as paid; change or remove it");
    if (orders->currency != NULL && orders->currency_column != NULL)
        return INI_FAIL(err, section, "currency", "currency_column is set too; remove one");
    if (orders->minor_units && orders->amount_column == NULL)
        return INI_FAIL(err, section, "amount_unit", "there is no amount_column; add one");
    return true;
}

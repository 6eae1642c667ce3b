#include "config/orders.h"

#include "config/database.h"
#include "money/currency.h"

static bool read_currency(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    char *code = arena_alloc(context->arena, CURRENCY_SIZE);
    *(const char **)target = code;
    return currency_parse(value, code) || FAIL(err, CAUSE_CONFIG, "is not a currency code");
}

const struct orders_config orders_defaults = {
    .update = true, .part_payments = true, .wait_for_s = 72 * 3600, .agree_within_s = 30 * 60};

enum { SQL = SETTING_KEEPS_QUOTES | SETTING_FREE_TEXT };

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
    {"unchecked", setting_unchecked, AT(unchecked), "amount, currency", 0},
    {"where", setting_text, AT(where), "o.deleted_at IS NULL", SQL},
    {"paid_if", setting_text, AT(paid_if), "o.paid_at IS NOT NULL", SQL},
    {"payable_if", setting_text, AT(payable_if), "o.cancelled_at IS NULL", SQL},
    {"amount_sql", setting_text, AT(amount_sql), "o.subtotal + o.shipping", SQL},
    {"currency_sql", setting_text, AT(currency_sql),
     "(SELECT code FROM currencies WHERE id = o.currency_id)", SQL},
    {"set_paid", setting_text, AT(set_paid), "paid_at = payment.time", SQL},
    {"set_refunded", setting_text, AT(set_refunded), "refunded_at = now()", SQL},
    {"on_paid", setting_qualified_name, AT(on_paid), "public.record_payment", SETTING_KEEPS_QUOTES},
    {"update", setting_flag, AT(update), "no", 0},
    {"watch_only", setting_flag, AT(watch_only), "yes", 0},
    {"agree_within", setting_duration, AT(agree_within_s), "30m", 0},
    {"paid_states", setting_words, AT(paid_states), "packed, shipped", 0},
    {"part_payments", setting_flag, AT(part_payments), "no", 0},
    {"wait_for", setting_duration, AT(wait_for_s), "72h", 0},
    {0},
};

/* Settings that cannot stand together. The first is blamed. */
static const char *const exclusive[][2] = {
    {"state_column", "paid_if"},     {"paid", "paid_if"},
    {"payable", "paid_if"},          {"refunded", "paid_if"},
    {"amount_sql", "amount_column"}, {"currency", "currency_column"},
    {"currency", "currency_sql"},    {"currency_sql", "currency_column"},
};

static bool require(const struct ini_section *section, const char *key, struct error *err) {
    const struct setting *setting = orders_settings;
    while (!text_equal(setting->key, key))
        setting++;
    return ini_find(section, key) != NULL ||
           INI_FAIL(err, section, key, "is missing; add, for example, %s = %s", key,
                    setting->example);
}

static bool check_complete(const struct orders_config *orders, struct error *err) {
    const struct ini_section *section = orders->section;
    for (size_t i = 0; i < COUNT(exclusive); i++)
        if (ini_find(section, exclusive[i][0]) && ini_find(section, exclusive[i][1]))
            return INI_FAIL(err, section, exclusive[i][0], "%s is set too; remove one",
                            exclusive[i][1]);
    if (!orders->update && (orders->set_paid || orders->set_refunded))
        return INI_FAIL(err, section, "update",
                        "set_paid and set_refunded would never run; remove them, or this line");
    if (orders->minor_units && orders->amount_column == NULL && orders->amount_sql == NULL)
        return INI_FAIL(err, section, "amount_unit", "there is no amount_column; add one");
    return require(section, "table", err) && require(section, "id_column", err) &&
           (orders->paid_if
                ? !orders->update || require(section, "set_paid", err)
                : require(section, "state_column", err) && require(section, "paid", err));
}

static bool check_states(const struct orders_config *orders, struct error *err) {
    const struct ini_section *section = orders->section;
    if (words_contain(orders->payable, orders->paid) ||
        words_contain(orders->payable, orders->refunded))
        return INI_FAIL(err, section, "payable",
                        "holds the paid or the refunded state; list only states before payment");
    if (words_contain(orders->payable, "*") && orders->payable.count > 1)
        return INI_FAIL(err, section, "payable", "* covers every state; write it alone");
    return !text_equal(orders->paid, orders->refunded) ||
           INI_FAIL(err, section, "refunded", "is the same as paid; change or remove it");
}

static bool names_a_table(const struct ini_section *section) {
    static const char *general[] = {"wait_for",  "part_payments", "watch_only",
                                    "unchecked", "agree_within",  "paid_states"};
    for (size_t i = 0; i < section->entries.count; i++)
        if (!words_contain((struct words){general, COUNT(general)}, section->entries.items[i].key))
            return true;
    return false;
}

bool orders_check(struct orders_config *orders, struct error *err) {
    static const char *pending[] = {"pending"};
    if (orders->payable.count == 0)
        orders->payable = (struct words){pending, COUNT(pending)};
    if (names_a_table(orders->section))
        return check_complete(orders, err) &&
               (orders->paid_if != NULL || check_states(orders, err));
    orders->id_column = "id";
    orders->state_column = "state";
    orders->amount_column = "amount";
    orders->currency_column = "currency";
    orders->paid = "paid";
    orders->refunded = "refunded";
    return true;
}

bool orders_require_checks(const struct orders_config *orders, struct error *err) {
    bool lacks_amount = !orders->amount_column && !orders->amount_sql;
    bool lacks_currency = !orders->currency_column && !orders->currency_sql && !orders->currency;
    const char *waiver = !lacks_currency ? "amount"
                         : lacks_amount  ? "amount, currency"
                                         : "currency";
    if (orders->watch_only)
        return true;
    if (lacks_amount && !orders->unchecked.amount)
        return INI_FAIL(err, orders->section, "amount_column",
                        "is missing, so 0.50 would pay an order of 49.90; add amount_column = "
                        "total or amount_sql, or accept that with the line: unchecked = %s",
                        waiver);
    return !lacks_currency || orders->unchecked.currency ||
           INI_FAIL(err, orders->section, "currency",
                    "is missing, so 500 yen would pay an order of 500 euros; add currency = EUR or "
                    "currency_column, or accept that with the line: unchecked = %s",
                    waiver);
}

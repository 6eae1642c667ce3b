#include "rules/shop_order.h"

#include "base/timestamp.h"
#include "money/currency.h"

#include <json-c/json.h>

enum { PING_BYTES = 200 };

static const char *const stance_names[] = {
    [STANCE_PAID] = "paid",      [STANCE_UNPAID] = "unpaid",     [STANCE_HELD] = "held",
    [STANCE_CLOSED] = "closed",  [STANCE_REFUNDED] = "refunded", [STANCE_DELETED] = "deleted",
    [STANCE_UNCLEAR] = "unclear"};

#define AT(member) offsetof(struct shop_format, member)
static const struct setting settings[] = {
    {"ping", setting_words, AT(pings), "webhook_id=*", 0},
    {"gateways", setting_words, AT(gateways), "stripe, stripe_*", 0},
    {"when", conditions_read, AT(conditions), "/number exists", SETTING_REPEATS},
    {"key", expression_read, AT(key), "/id", SETTING_KEEPS_QUOTES},
    {"order", expression_read, AT(order), "/number", SETTING_KEEPS_QUOTES},
    {"state", expression_read, AT(state), "/status", SETTING_KEEPS_QUOTES},
    {"total", sum_read, AT(total), "/total", SETTING_KEEPS_QUOTES},
    {"refunded", sum_read, AT(refunded), "/refunds/*/total", SETTING_KEEPS_QUOTES},
    {"currency", expression_read, AT(currency), "/currency", SETTING_KEEPS_QUOTES},
    {"gateway", expression_read, AT(gateway), "/payment_method", SETTING_KEEPS_QUOTES},
    {"payment", expression_read, AT(payment), "/transaction_id", SETTING_KEEPS_QUOTES},
    {"paid_at", expression_read, AT(paid_at), "/paid_at | /created_at", SETTING_KEEPS_QUOTES},
    {"paid_states", setting_words, AT(states[STANCE_PAID]), "paid, shipped", 0},
    {"unpaid_states", setting_words, AT(states[STANCE_UNPAID]), "pending", 0},
    {"held_states", setting_words, AT(states[STANCE_HELD]), "on-hold", 0},
    {"closed_states", setting_words, AT(states[STANCE_CLOSED]), "cancelled", 0},
    {"refunded_states", setting_words, AT(states[STANCE_REFUNDED]), "refunded", 0},
    {"deleted_states", setting_words, AT(states[STANCE_DELETED]), "trash", 0},
    {0},
};

bool shop_format_read(const struct settings_context *context, const struct ini_section *section,
                      struct shop_format *format, struct error *err) {
    format->section = section;
    if (!settings_apply(context, section, settings, format, err))
        return false;
    return (format->key.count > 0 && format->order.count > 0 && format->state.count > 0 &&
            format->total.count > 0 && format->currency.count > 0 && format->gateways.count > 0) ||
           INI_FAIL(err, section, NULL, "needs key, order, state, total, currency and gateways");
}

static enum stance stance_of(const struct shop_format *format, const char *state) {
    enum stance stance = STANCE_PAID;
    while (stance < STANCE_UNCLEAR && !words_contain(format->states[stance], state))
        stance++;
    return stance;
}

static bool read_money(const struct shop_format *format, const struct subject *subject,
                       struct shop_order *order, struct error *err) {
    const struct unit major = {.minor_decimals = -1};
    const char *currency, *refunded;
    char *code = arena_alloc(subject->view.arena, CURRENCY_SIZE);
    if (!expression_required_id(&format->currency, "currency", subject, &currency, err) ||
        !expression_signed_amount(&format->total, subject, major, &order->total, err) ||
        !expression_signed_amount(&format->refunded, subject, major, &refunded, err))
        return false;
    order->currency = code;
    if (format->refunded.count > 0)
        order->refunded = refunded ? refunded + (*refunded == '-') : "0";
    if (order->total == NULL)
        return FAIL(err, CAUSE_UNREADABLE, "the total is missing: nothing at %s",
                    format->total.written);
    return currency_parse(currency, code) ||
           FAIL(err, CAUSE_UNREADABLE, "%s is not a currency code", format->currency.written);
}

bool shop_order_read(const struct shop_format *format, const struct subject *subject,
                     struct shop_order *order, struct error *err) {
    struct json_object *body = subject->view.item->object;
    *order = (struct shop_order){.stance = stance_names[STANCE_DELETED]};
    if (format->section == NULL || !json_object_is_type(body, json_type_object))
        return true;
    if (json_object_object_length(body) == 1)
        return expression_id(&format->key, subject, &order->key, err);
    if (!conditions_hold(format->conditions, subject->view, NULL))
        return true;
    if (!expression_required_id(&format->key, "key", subject, &order->key, err) ||
        !expression_required_id(&format->order, "order", subject, &order->order, err) ||
        !expression_required_id(&format->state, "state", subject, &order->state, err) ||
        !expression_id(&format->gateway, subject, &order->gateway, err) ||
        !expression_id(&format->payment, subject, &order->payment, err))
        return false;
    order->stance = stance_names[stance_of(format, order->state)];
    const char *paid_at = expression_text(&format->paid_at, subject);
    if (paid_at != NULL)
        timestamp_parse(paid_at, &order->paid_at);
    return read_money(format, subject, order, err);
}

bool shop_is_pinging(struct arena *arena, const struct shop_format *format, struct span body) {
    return format->pings.count > 0 && body.size <= PING_BYTES &&
           patterns_match(format->pings, text_as_utf8(arena, body));
}

/* The [shop] section: how a source that is a shop reports its orders. They move no money. */
#ifndef RULES_SHOP_ORDER_H
#define RULES_SHOP_ORDER_H

#include "rules/expression.h"

/* The reason of the [lookup] that reads one order again. */
#define SHOP_LOOKUP "shop_order"

enum stance {
    STANCE_PAID,
    STANCE_UNPAID,
    STANCE_HELD,
    STANCE_CLOSED,
    STANCE_REFUNDED,
    STANCE_DELETED,
    STANCE_UNCLEAR /* a state that the file does not list */
};

struct shop_format {
    const struct ini_section *section; /* NULL: the provider is no shop */
    struct words pings;                /* patterns of unsigned bodies that only want 200 */
    struct words gateways;             /* patterns of the payment methods whose money is seen */
    struct conditions conditions;      /* that a body is an order */
    struct expression key, order, state, total, refunded, currency, gateway, payment, paid_at;
    struct words states[STANCE_UNCLEAR];
};

/* A deletion has only its key and its stance. */
struct shop_order {
    const char *key; /* its id in the shop's API; NULL if the body is about no order */
    const char *order, *state, *stance, *total, *refunded, *currency, *gateway, *payment;
    int64_t paid_at; /* unix seconds; 0 if not stated */
};

bool shop_format_read(const struct settings_context *context, const struct ini_section *section,
                      struct shop_format *format, struct error *err);

/* A body that holds nothing but a key is a deletion. Fails with CAUSE_UNREADABLE. */
bool shop_order_read(const struct shop_format *format, const struct subject *subject,
                     struct shop_order *order, struct error *err);

bool shop_is_pinging(struct arena *arena, const struct shop_format *format, struct span body);

#endif

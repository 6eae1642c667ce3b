/* The [orders] section: the shop's own table. */
#ifndef CONFIG_ORDERS_H
#define CONFIG_ORDERS_H

#include "config/unchecked.h"

struct orders_config {
    const struct ini_section *section;
    /* SQL names, as written. Without a table, the built-in one is used. */
    const char *table, *id_column, *state_column, *amount_column, *currency_column;
    const char *paid, *refunded;
    struct words payable; /* none: pending. A lone "*": anything but paid. */
    bool minor_units;
    const char *currency; /* of every order, where no column has it */
    /* The owner's SQL, and a function's name. */
    const char *where, *paid_if, *payable_if, *amount_sql, *currency_sql, *set_paid, *set_refunded;
    const char *on_paid;
    struct unchecked unchecked;
    bool update, watch_only, part_payments;
    struct words paid_states; /* further states that the watchdog takes as paid */
    int64_t wait_for_s, agree_within_s;
};

extern const struct orders_config orders_defaults;
extern const struct setting orders_settings[];

/* Checks the settings against each other. Without a table, fills in the built-in one's columns. */
bool orders_check(struct orders_config *orders, struct error *err);

/* Fails if any sum, or any currency, would pay an order, and `unchecked` does not say so. */
bool orders_require_checks(const struct orders_config *orders, struct error *err);

#endif

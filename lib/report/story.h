/* What became of one order, payment, event, job, message or account: for `show` and the console. */
#ifndef REPORT_STORY_H
#define REPORT_STORY_H

#include "base/json.h"
#include "store/db.h"

/* Adds `id`, and `matches`, the kinds of thing that have exactly this id. If there is one, adds
 * `kind` (the one given if it is among them, else the likeliest), `payments` and `timeline`; for an
 * order also `order_status` and, if the shop's table has it, `order`; for an account `balances` and
 * `earlier`. Adds `orders_refusal` if the shop's table cannot be read. `kind` and `before`, which
 * pages an account, may be NULL. */
bool story_read(struct db *db, const char *id, const char *kind, const char *before,
                struct json_object *story, struct error *err);

/* Gives each row of `subscriptions` its `access`: `has_access`, `access_until` and `why`. */
bool story_add_access(struct db *db, struct json_object *story, struct error *err);

#endif

/* What each of the console's forms does: it reads its fields, calls lib/actions/, and puts the
 * outcome into words. */
#ifndef CONSOLE_REMEDIES_H
#define CONSOLE_REMEDIES_H

#include "actions/action.h"
#include "console/visit.h"

/* Each payment or job that a transaction changes takes a lock, of which PostgreSQL has few. */
enum { MOST_AT_ONCE = 500 };

/* Says what came of it in `effect`, with `outcome` and perhaps `about`, `caution`, `order_id` and
 * `notes`. The same fields and the same data must give the same effect. */
typedef bool remedy_step(struct visit *visit, struct action action, struct json_object *effect,
                         struct error *err);

remedy_step remedy_attach, remedy_resolve, remedy_retry, remedy_cancel, remedy_reverse,
    remedy_erase, remedy_record;

/* Adds to `notes` and lends the row or, past 200 of them, only counts it and gives NULL. `id` and
 * `detail` may be NULL. */
struct json_object *remedy_note(struct json_object *effect, const char *id, const char *what,
                                const char *detail);

/* Runs a query that chooses what to act on, and warns if there is more than one form takes. */
bool remedy_choose(struct visit *visit, const char *query, struct db_args args,
                   struct json_object *effect, struct error *err);

/* The limit for such a query. */
const char *remedy_most(struct visit *visit);

/* The configured source of that name. */
const struct source *remedy_provider(struct action action, const char *name, struct error *err);

#endif

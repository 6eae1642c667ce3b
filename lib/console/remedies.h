/* What each of the console's forms does: it reads its fields, calls lib/actions/, and puts the
 * outcome into words. */
#ifndef CONSOLE_REMEDIES_H
#define CONSOLE_REMEDIES_H

#include "actions/action.h"
#include "console/visit.h"

enum { UPLOAD_BYTES = 8 * 1024 * 1024 };

/* Says what came of it in `effect`, with `outcome` and perhaps `about`, `order_id` and `notes`. The
 * same fields and the same data must give the same effect. */
typedef bool remedy_step(struct visit *visit, struct action action, struct json_object *effect,
                         struct error *err);

struct remedy {
    const char *name; /* in the field `action` */
    const char *title;
    const char *page; /* that holds its form, and shows it again after a slip; or NULL */
    /* Within a transaction that is rolled back, unless the user has confirmed this very effect. */
    remedy_step *run;
    /* After that has committed, for what is too long for one transaction; or NULL. */
    remedy_step *finish;
};

/* NULL if there is none. `name` may be NULL. */
const struct remedy *remedies_find(const char *name);

#endif

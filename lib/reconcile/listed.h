/* The paid payments that a provider's file lists. Reading it needs no database, and is all or
 * nothing. */
#ifndef RECONCILE_LISTED_H
#define RECONCILE_LISTED_H

#include "config/source.h"
#include "reconcile/columns.h"
#include "reconcile/spelling.h"

struct listed_payment {
    const char *id;
    const char *reference, *amount, *currency, *refunded; /* NULL where the file is silent */
    int64_t paid_at;                                      /* 0 likewise */
    int64_t line;
    const char *date; /* as written */
};

struct listed {
    struct listed_payment *items; /* sorted by id, each once */
    size_t count;
    struct moment period; /* of their dates; {0} if there are none */
};

/* What the file does not say itself. Starts as {0}, but for the source. */
struct listed_options {
    const struct source *source;
    bool test_mode;
    struct columns columns;
    struct words paid, unpaid; /* further statuses */
    const char *currency;
    bool minor_units;
    char decimal_mark;
    enum date_order date_order;
};

/* `text` is UTF-8. The result lives in the arena. Errors are CAUSE_INPUT, with line and remedy. */
bool listed_read(struct arena *arena, struct span text, struct listed_options options,
                 struct listed *listed, struct error *err);

/* In whole or in part. */
bool listed_is_refunded(const struct listed_payment *payment);

bool listed_has(const struct listed *listed, const char *id);

#endif

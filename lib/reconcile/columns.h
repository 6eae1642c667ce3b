/* Which column of a provider's file is which, going by the names in its header. */
#ifndef RECONCILE_COLUMNS_H
#define RECONCILE_COLUMNS_H

#include "reconcile/sheet.h"

enum column {
    CSV_ID,
    CSV_INTENT, /* where Stripe's export has the id that its webhooks use */
    CSV_STATUS,
    CSV_AMOUNT,
    CSV_CURRENCY,
    CSV_REFUNDED,
    CSV_ORDER,
    CSV_DATE,
    CSV_CAPTURED,
    CSV_MODE,
    CSV_COLUMNS
};

/* The flag that names each column otherwise; NULL where there is none. */
const char *column_flag(enum column column);

struct columns {
    const char *named[CSV_COLUMNS]; /* by those flags: NULL for the usual names, or "none" */
    int places[CSV_COLUMNS];        /* -1 where the file has no such column */
    size_t count;
};

/* Whether the row names a column of ids, and at least one more that is known. */
bool columns_recognise(const struct columns *columns, struct words row);
/* Sets `places` and `count`. Fails if a named column is absent, or a name stands twice. */
bool columns_place(struct columns *columns, struct words header, struct error *err);
/* The row's cell, or "" if it has none. */
const char *columns_cell(const struct columns *columns, struct words row, enum column column);

/* Equal but for letter case, spaces and punctuation. */
bool names_match(const char *a, const char *b);

#endif

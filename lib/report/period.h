/* A month or another stretch of time, in the shop's time zone. */
#ifndef REPORT_PERIOD_H
#define REPORT_PERIOD_H

#include "store/db.h"

/* As a person wrote it; NULL where nothing was. */
struct period_request {
    const char *month;     /* 2026-01 */
    const char *from, *to; /* a day or a time, in the zone unless it names its own */
    bool includes_to;      /* as in a form: both are days, and `to` is the last within it */
};

struct period {
    const char *from, *to; /* for SQL: in UTC, or an infinity. `to` is left out. */
    const char *label;     /* of letters, digits and -, for a file's name; "" for all time */
};

/* Has the rest of the open transaction reckon in the zone, or in UTC if that is NULL. Returns its
 * proper name, in the arena, or NULL: with CAUSE_USAGE if there is no such zone. */
const char *period_enter_zone(struct db *db, struct arena *arena, const char *zone,
                              struct error *err);

/* Within that transaction. A period that is mistyped or reversed is CAUSE_USAGE. */
bool period_read(struct db *db, struct arena *arena, struct period_request request,
                 struct period *period, struct error *err);

/* Likewise for one day or time. A day gives its start. */
bool period_read_moment(struct db *db, struct arena *arena, const char *text, int64_t *unix_s,
                        struct error *err);

/* The month that is `months` after a valid one, in the arena. */
const char *period_month_after(struct arena *arena, const char *month, int months);

#endif

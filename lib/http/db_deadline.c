#include "http/db_deadline.h"

#include "base/clock.h"

enum {
    DEADLINE_MS = 3000, /* from the request's start; the rest of 4 s is for the spool */
    FIRST_HURRY_MS = 400,
    LEAST_HURRY_MS = 25,
    USUAL_FACTOR = 4,
    HURRY_MS = 3000, /* by then, what queued up before the hurry has been answered */
    WARY_MS = 10 * 60 * 1000,
};

void db_deadline_apply(struct db_deadline *deadline, const struct exchange *exchange,
                       struct db *db) {
    int64_t least_ms = LEAST_HURRY_MS + USUAL_FACTOR * deadline->usual_us / 1000;
    if (!exchange->queued || clock_ms() > deadline->hurry_ends_ms || least_ms > DEADLINE_MS)
        deadline->hurried_ms = 0;
    int64_t wait_ms = deadline->hurried_ms == 0         ? DEADLINE_MS
                      : deadline->hurried_ms < least_ms ? least_ms
                                                        : deadline->hurried_ms;
    db_set_deadline(db, exchange->began_us / 1000 + wait_ms);
    /* A CGI process cannot remember a timeout, and beside its start the cost is small. */
    db_cancel_when_late(db, exchange->fastcgi == NULL || clock_ms() < deadline->wary_until_ms);
}

void db_deadline_learn(struct db_deadline *deadline, const struct exchange *exchange,
                       enum cause cause) {
    int64_t took_us = clock_us() - exchange->began_us;
    if (cause == CAUSE_NONE) {
        deadline->hurried_ms = 0;
        if (took_us < FIRST_HURRY_MS * INT64_C(1000)) /* else it sat out a stall */
            deadline->usual_us += (took_us - deadline->usual_us) / (deadline->usual_us > 0 ? 4 : 1);
    } else if (cause == CAUSE_DB_TIMEOUT) {
        if (deadline->hurried_ms == 0)
            deadline->hurry_ends_ms = clock_ms() + HURRY_MS;
        deadline->hurried_ms =
            deadline->hurried_ms == 0 ? FIRST_HURRY_MS : deadline->hurried_ms / 2 + 1;
        deadline->wary_until_ms = clock_ms() + WARY_MS;
    }
}

/* Reading all stored bodies again, to find and correct what earlier rules booked otherwise. */
#ifndef ACTIONS_RECHECK_H
#define ACTIONS_RECHECK_H

#include "actions/action.h"

/* A payment that today's rules change, or that they cannot be tried on. */
struct recheck_finding {
    const char *source, *payment;
    const char *was, *becomes; /* its totals in words */
    const char *obstacle;      /* in place of `becomes`; else NULL */
};

struct rechecking {
    const struct source *source; /* all that is stored in its scope is read */
    const char *event_id, *from; /* each narrows it to the payments of such events, unless NULL */
    const char *before;          /* likewise, to events from before that time */
    bool apply;                  /* else each change is tried and rolled back */
    bool is_within_transaction;  /* of the caller, who commits or rolls back all changes at once */
    void (*tell)(void *user, const struct recheck_finding *finding);
    void *user;
    size_t differing, unchecked;
};

/* How many payments, and events that belong to none, it would read; counting stops at `most`. */
bool action_recheck_count(struct action action, const struct rechecking *run, int64_t most,
                          int64_t *count, struct error *err);

/* Takes one payment per transaction, unless the caller has begun one, and adds to the counts in
 * `run`. */
bool action_recheck(struct action action, struct rechecking *run, struct error *err);

#endif

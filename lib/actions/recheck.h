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
    bool apply;                  /* else each change is tried and rolled back */
    void (*tell)(const struct recheck_finding *finding);
    size_t differing, unchecked;
};

/* Takes one payment per transaction, and adds to the counts in `run`. */
bool action_recheck(struct action action, struct rechecking *run, struct error *err);

#endif

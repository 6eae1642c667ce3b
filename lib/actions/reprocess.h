/* Reading stored events that came to nothing again, with today's rules. */
#ifndef ACTIONS_REPROCESS_H
#define ACTIONS_REPROCESS_H

#include "actions/action.h"

struct reprocessing {
    const struct source *source;
    const char *event_id, *from; /* each narrows it, unless NULL */
    /* Told of each event that is applied now, or still needs a person, in which case with why. */
    void (*tell)(void *user, const char *event_id, const char *decision, const char *why);
    void *user;
    size_t applied, ignored, stuck;
};

/* Counts the events in `run`. */
bool action_reprocess(struct action action, struct reprocessing *run, struct error *err);

/* A signed id is not stored as such, but where it is the event's id, that gives it back. */
const char *reprocess_signed_id(const struct provider *provider, const char *event_id);

/* The body that `holder` has is these events now: closes the items of those that it was before. */
bool reprocess_supersede(struct action action, const struct source *source, const char *holder,
                         struct events events, struct error *err);

#endif

/* Booking money that no webhook reports. */
#ifndef ACTIONS_RECORD_H
#define ACTIONS_RECORD_H

#include "actions/action.h"

enum { RECORDABLE_FACTS = 6 };
extern const enum fact recordable_facts[RECORDABLE_FACTS];

/* As a person typed it. */
struct entry {
    const char *fact;
    const char *fields[FIELD_COUNT]; /* NULL where none was given */
    const char *at;                  /* a day or a time, in [books] zone; NULL for now */
    bool is_typed; /* into a form, so that a repeat is a slip and no script's second run */
};

struct recorded {
    const char *event_id, *decision;
};

/* Within db_begin. An entry that is incomplete fails with CAUSE_USAGE, and one that looks like a
 * slip with CAUSE_INPUT. The message names the field by its flag. */
bool action_record(struct action action, const struct source *source, const struct entry *entry,
                   struct recorded *recorded, struct error *err);

#endif

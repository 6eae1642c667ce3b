/* The way in: verify, apply, else spool. */
#ifndef INTAKE_INTAKE_H
#define INTAKE_INTAKE_H

#include "intake/keep.h"

/* A webhook or a notice, of which the headers, the body and the query are set. True once all of it
 * has committed. If it is genuine but fails, it is spooled, and `err` says whether that worked.
 * `sender` is its address, or NULL. */
bool intake_deliver(struct intake intake, const struct source *source,
                    struct signed_message message, const char *sender, struct receipt *receipt,
                    struct error *err);

#endif

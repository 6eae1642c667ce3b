/* What the poller does besides running jobs. */
#ifndef INTAKE_CHORES_H
#define INTAKE_CHORES_H

#include "config/config.h"
#include "store/db.h"

struct chore_context {
    const struct config *config;
    struct db *db;
    int64_t deadline_ms; /* when to leave the rest for the next pass */
    /* Tells the operator of something that went wrong without stopping the chore. */
    void (*complain)(const struct error *err);
};

/* Does what is due. Several pollers may run the same chore at once. */
typedef bool chore(const struct chore_context *context, struct error *err);

/* After one item has failed: false if the next would too; else only tells the operator. */
bool chore_carry_on(const struct chore_context *context, const struct error *err);

/* Takes over changed settings, and records that a poller is alive. */
chore chore_heartbeat;

/* Applies and removes every spool file that can be; a failing one holds up no other. */
chore chore_drain_spool;

/* Gives each waiting payment its order, if that exists by now. */
chore chore_match_payments;

#endif

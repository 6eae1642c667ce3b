/* Keeps what has been let in: in the database, or else in the spool. */
#ifndef INTAKE_KEEP_H
#define INTAKE_KEEP_H

#include "config/config.h"
#include "signature/signature.h"
#include "spool/spool.h"
#include "store/notices.h"
#include "store/receive.h"

struct intake {
    const struct config *config;
    struct db *db;
    struct arena *arena; /* for what the calls below return */
};

struct receipt {
    struct events events;
    const char **decisions; /* of the first `committed` events */
    size_t committed;
    bool is_spooled;          /* after a failure */
    struct {                  /* in place of events */
        const char *id;       /* NULL if it is ignored */
        const char *decision; /* NULL unless it is answered 200 */
        bool is_signed;
    } notice;
};

/* Applies every event of a body that is known to be genuine, each in its own transaction (together
 * they could deadlock), and stops at the first that is not certainly committed. */
bool intake_apply(struct intake intake, struct arrival arrival, const char *signed_id,
                  struct receipt *receipt, struct error *err);

/* Likewise for a webhook that holds under `scheme`. If that fails, it is spooled, and `err` says
 * whether that worked. */
bool intake_apply_webhook(struct intake intake, const struct source *source,
                          const struct scheme *scheme, const struct signed_message *message,
                          struct receipt *receipt, struct error *err);

/* True once the notice has committed. It fails with CAUSE_NOTICES_FULL if there is no room for it.
 * After any other failure it is spooled, and `err` says whether that worked. */
bool intake_hold(struct intake intake, const struct source *source,
                 const struct stored_notice *notice, struct receipt *receipt, struct error *err);

/* Stores a notice from the spool. True if its file can go. */
bool intake_hold_spooled(struct intake intake, const struct source *source,
                         const struct spooled *spooled, struct error *err);

#endif

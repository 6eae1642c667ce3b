/* The one call that writes money. */
#ifndef STORE_RECEIVE_H
#define STORE_RECEIVE_H

#include "config/source.h"
#include "store/db.h"

/* The way by which an event came. Only the first two count as deliveries when they repeat. */
enum via { VIA_WEBHOOK, VIA_SPOOL, VIA_API, VIA_FILE, VIA_MANUAL, VIA_REPROCESS };

struct arrival {
    const struct source *source;
    enum via via;
    int64_t received_at;   /* unix seconds; 0 for now */
    struct span body;      /* to keep with the event; .data may be NULL */
    const char *body_with; /* in place of a body: the event of the same batch that has it */
    bool is_found;         /* by a reconciliation: its payment waits for no order */
    bool is_history;       /* of the past: it makes no job, changes no order and asks nobody */
    bool is_batch;         /* the body has several events */
    bool seems_known;      /* the batch so far was all repeats: send the body only if asked */
};

/* The event with the fields of the SQL type paidonce.event as its members. The caller puts it. */
struct json_object *store_event_json(struct arena *arena, const struct arrival *arrival,
                                     const struct event *event);

/* Stores and applies the event. Returns its decision, in the arena, once that has committed (or,
 * within db_begin, will with the transaction). NULL with `err` set if that is not certain.
 * Once an event has stored the body, `arrival` refers to that event, for the rest of a batch. */
const char *store_receive(struct db *db, struct arena *arena, struct arrival *arrival,
                          const struct event *event, struct error *err);

#endif

#include "actions/reprocess.h"

#include "base/json.h"
#include "intake/intake.h"

const char *reprocess_signed_id(const struct provider *provider, const char *event_id) {
    struct terms first = provider->event_id.items[0];
    return first.count == 1 && first.items[0].kind == TERM_SIGNED_ID ? event_id : NULL;
}

bool reprocess_supersede(struct action action, const struct source *source, const char *holder,
                         struct events events, struct error *err) {
    struct words ids = {0};
    for (size_t i = 0; i < events.count; i++)
        *ARENA_PUSH(action.arena, ids) = events.items[i].id;
    return db_exec(action.db, "SELECT paidonce.event_supersede($1, $2, $3)",
                   DB_ARGS(source->scope, holder, json_of_words(action.arena, ids)), err);
}

static bool account_for(struct action action, struct reprocessing *run, const struct event *event,
                        const char *decision, struct error *err) {
    if (text_equal(decision, "duplicate") || text_equal(decision, "ignored")) {
        run->ignored += text_equal(decision, "ignored");
        return true;
    }
    bool stuck = event->verdict != VERDICT_NONE || text_equal(decision, "needs_review");
    ++*(stuck ? &run->stuck : &run->applied);
    run->tell(run->user, event->id, decision, stuck ? event->note : NULL);
    const char *payment = event->fields[FIELD_PAYMENT];
    return stuck || action_log(action, "reprocess", payment ? payment : event->id, decision, err);
}

/* `holder` is the event that has the body; a batch is read again as a whole. */
static bool reprocess(struct action action, struct reprocessing *run, const char *holder,
                      struct error *err) {
    const struct source *source = run->source;
    struct rows *stored = db_query(action.db,
                                   "SELECT body FROM paidonce.event_log"
                                   " WHERE event_id = $1 AND scope = $2 AND body IS NOT NULL",
                                   DB_ARGS(holder, source->scope), err);
    if (stored == NULL)
        return false;
    bool erased = rows_count(stored) == 0;
    struct arrival arrival = {.source = source, .via = VIA_REPROCESS};
    if (!erased)
        arrival.body = rows_bytes(action.arena, stored, 0, "body");
    rows_free(stored);
    if (erased)
        return true;

    struct receipt receipt;
    bool ok = intake_apply((struct intake){action.config, action.db, action.arena}, arrival,
                           reprocess_signed_id(&source->provider, holder), &receipt, err);
    for (size_t i = 0; i < receipt.committed; i++)
        ok = account_for(action, run, &receipt.events.items[i], receipt.decisions[i], err) && ok;
    return ok && reprocess_supersede(action, source, holder, receipt.events, err);
}

bool action_reprocess(struct action action, struct reprocessing *run, struct error *err) {
    struct rows *holders =
        db_query(action.db,
                 "SELECT coalesce(body_with, event_id) FROM paidonce.event_log"
                 " WHERE scope = $1 AND ($2::text IS NULL OR event_id = $2)"
                 "  AND ($3::timestamptz IS NULL OR received_at >= $3)"
                 "  AND decision IN ('ignored', 'unreadable', 'wrong_mode', 'needs_review')"
                 " GROUP BY 1 ORDER BY min(received_at)",
                 DB_ARGS(run->source->scope, run->event_id, run->from), err);
    struct arena arena = {0};
    action.arena = &arena;
    bool ok = holders != NULL;
    for (int i = 0; ok && i < rows_count(holders); i++) {
        ok = reprocess(action, run, rows_at(holders, i, 0), err);
        arena_free(&arena);
    }
    rows_free(holders);
    return ok;
}

#include "base/json.h"
#include "cli/action.h"
#include "intake/intake.h"
#include "report/table.h"

struct job {
    struct invocation *call;
    const struct source *source;
    struct action action;
    size_t applied, ignored, stuck;
};

/* A signed id is not stored as such, but where it is the event's id, that gives it back. */
static const char *signed_id(const struct provider *provider, const char *event_id) {
    struct terms first = provider->event_id.items[0];
    return first.count == 1 && first.items[0].kind == TERM_SIGNED_ID ? event_id : NULL;
}

static bool account_for(struct job *job, const struct event *event, const char *decision,
                        struct error *err) {
    if (text_equal(decision, "duplicate") || text_equal(decision, "ignored")) {
        job->ignored += text_equal(decision, "ignored");
        return true;
    }
    bool stuck = event->verdict != VERDICT_NONE || text_equal(decision, "needs_review");
    ++*(stuck ? &job->stuck : &job->applied);
    table_print_text(stdout, event->id);
    printf(": %s%s%s\n", decision, stuck && event->note ? ": " : "",
           stuck && event->note ? event->note : "");
    const char *payment = event->fields[FIELD_PAYMENT];
    return stuck || action_log(job->call->db, job->action, "reprocess",
                               payment ? payment : event->id, decision, err);
}

/* `holder` is the event that has the body; a batch is read again as a whole. */
static bool reprocess(struct job *job, struct arena *arena, const char *holder, struct error *err) {
    struct db *db = job->call->db;
    const struct source *source = job->source;
    struct rows *stored = db_query(db,
                                   "SELECT body FROM paidonce.event_log WHERE event_id = $1 AND "
                                   "scope = $2 AND body IS NOT NULL",
                                   DB_ARGS(holder, source->scope), err);
    if (stored == NULL)
        return false;
    bool erased = rows_count(stored) == 0;
    struct arrival arrival = {.source = source, .via = VIA_REPROCESS};
    if (!erased)
        arrival.body = rows_bytes(arena, stored, 0, "body");
    rows_free(stored);
    if (erased)
        return true;

    struct receipt receipt;
    bool ok = intake_apply((struct intake){job->call->config, db, arena}, arrival,
                           signed_id(&source->provider, holder), &receipt, err);
    struct json_object *ids = json_object_new_array();
    for (size_t i = 0; i < receipt.committed; i++) {
        json_object_array_add(ids, json_object_new_string(receipt.events.items[i].id));
        ok = account_for(job, &receipt.events.items[i], receipt.decisions[i], err) && ok;
    }
    const char *current_ids = json_finish(arena, ids);
    return ok && db_exec(db, "SELECT paidonce.event_supersede($1, $2, $3)",
                         DB_ARGS(source->scope, holder, current_ids), err);
}

static bool run(struct invocation *call, struct error *err) {
    struct job job = {.call = call, .source = command_source(call, err)};
    const char *event_id = command_operand(call, 1), *from;
    if (job.source == NULL || !action_read(call, NULL, &job.action, err) ||
        !command_time(call, "from", &from, err))
        return false;
    struct rows *holders =
        db_query(call->db,
                 "SELECT coalesce(body_with, event_id) FROM paidonce.event_log"
                 " WHERE scope = $1 AND ($2::text IS NULL OR event_id = $2) AND ($3::timestamptz "
                 "IS NULL OR received_at >= $3)"
                 "  AND decision IN ('ignored', 'unreadable', 'wrong_mode', 'needs_review')"
                 " GROUP BY 1 ORDER BY min(received_at)",
                 DB_ARGS(job.source->scope, event_id, from), err);
    bool ok = holders != NULL;
    for (int i = 0; ok && i < rows_count(holders); i++) {
        struct arena arena = {0};
        ok = reprocess(&job, &arena, rows_at(holders, i, 0), err);
        arena_free(&arena);
    }
    rows_free(holders);
    if (ok && job.applied + job.ignored + job.stuck == 0)
        puts("Nothing to reprocess: no such event is still unapplied and has its body.");
    else if (ok)
        printf("Applied: %zu; still ignored: %zu; still needing a person: %zu.\n", job.applied,
               job.ignored, job.stuck);
    return ok && job.stuck == 0;
}

const struct command command_reprocess = {
    .usage = {.name = "reprocess",
              .operands = "SOURCE [EVENT]",
              .least = 1,
              .most = 2,
              .summary = "Read stored events that came to nothing again, with today's rules.\n"
                         "Safe to repeat. Exits 1 if any still needs a person.",
              .flags = (const struct flag[]){{"from", "TIME",
                                              "only those received from this UTC date or time on"},
                                             ACTION_FLAGS,
                                             {0}},
              .examples = "paidonce reprocess shop --reason 'fixed the amount pointer'\n"
                          "paidonce reprocess shop evt_123 --reason 'added a rule for it'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};

#include "reconcile/walk.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/timestamp.h"
#include "reconcile/api.h"

/* `wait` is until a poller may go on. */
static bool save_place(struct reconciliation *run, struct arena *arena, const struct walk *walk,
                       int64_t earlier, const char *wait, struct error *err) {
    const char *found = text_of_integer(arena, earlier + run->found);
    if (walk->finished)
        return db_exec(run->db, "SELECT paidonce.reconcile_end($1, 'api', $2)",
                       DB_ARGS(run->source->name, found), err);
    return db_exec(run->db,
                   "UPDATE paidonce.reconciliations SET position = $2, found = $3, next_at = now() "
                   "+ $4, error = NULL"
                   " WHERE source = $1 AND kind = 'api' AND began_at IS NOT NULL",
                   DB_ARGS(run->source->name, walk->position, found, wait), err);
}

/* A place that the provider no longer knows must not jam the run, so after a day it starts over. */
static void save_failure(struct reconciliation *run, const struct error *err) {
    db_exec(run->db,
            "UPDATE paidonce.reconciliations SET error = $2, next_at = now() + interval '1 hour',"
            " position = CASE WHEN error IS NULL OR began_at > now() - interval '1 day' THEN "
            "position END"
            " WHERE source = $1 AND kind = 'api'",
            DB_ARGS(run->source->name, err->detail), &(struct error){0});
}

/* `earlier` differences were found before this run was cut off. */
static bool walk_on(struct reconciliation *run, struct walk walk, int64_t earlier,
                    int64_t deadline_ms, struct error *err) {
    const struct api *api = api_of(run->source);
    struct arena arena = {0}, last = {0};
    bool ok = true;
    walk.deadline_ms = deadline_ms;
    run->has_gap = api->reach_s > 0 && walk.since < clock_unix() - api->reach_s - 86400;
    for (bool in_time = true; ok && in_time && !walk.finished;) {
        ok = api->step(run, &arena, &walk, err);
        in_time = clock_ms() < deadline_ms;
        ok = ok && (!run->apply ||
                    save_place(run, &arena, &walk, earlier, in_time ? "5 minutes" : "0", err));
        progress_show("records compared", run->compared, 0);
        arena_free(&last); /* but not yet this step's, which holds the position */
        last = arena;
        arena = (struct arena){0};
    }
    arena_free(&last);
    if (!ok && run->apply && !error_is_outage(err))
        save_failure(run, err);
    return ok;
}

static bool resume(struct reconciliation *run, const char *since, int64_t deadline_ms,
                   bool *was_cut_off, struct error *err) {
    struct rows *rows = db_query(run->db, "SELECT * FROM paidonce.reconcile_begin($1, $2, $3)",
                                 DB_ARGS(run->source->name, since, since ? "false" : "true"), err);
    bool ok = rows != NULL;
    if (ok && rows_count(rows) > 0) {
        struct walk walk = {.since = rows_integer(rows, 0, "since_unix"),
                            .position = rows_text(rows, 0, "resume_at")};
        *was_cut_off = walk.position != NULL;
        ok = walk_on(run, walk, rows_integer(rows, 0, "found_so_far"), deadline_ms, err);
    }
    rows_free(rows);
    return ok;
}

bool walk_now(struct reconciliation *run, struct error *err) {
    int64_t reach_s = api_of(run->source)->reach_s, oldest = clock_unix() - reach_s;
    struct walk walk = {.since = oldest};
    if (run->from != NULL)
        timestamp_parse(run->from, &walk.since);
    if (reach_s > 0 && walk.since < oldest)
        return FAIL(err, CAUSE_USAGE,
                    "this API reaches back only %d days; reconcile what is older with --csv",
                    (int)(reach_s / 86400));
    if (!run->apply)
        return walk_on(run, walk, 0, INT64_MAX, err);
    /* What came after a run was cut off lies behind its place, and takes a run of its own. */
    char since[TIMESTAMP_SIZE];
    bool was_cut_off = false;
    return resume(run, timestamp_format(walk.since, since), INT64_MAX, &was_cut_off, err) &&
           (!was_cut_off || resume(run, "infinity", INT64_MAX, &was_cut_off, err));
}

bool walk_if_due(struct reconciliation *run, int64_t deadline_ms, struct error *err) {
    return resume(run, NULL, deadline_ms, &(bool){false}, err);
}

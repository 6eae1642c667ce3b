#include "operations/conditions.h"

#include "report/query.h"
#include "report/status.h"

#include <inttypes.h>

struct assessment {
    struct arena *arena;
    const struct alerts_config *limits;
    struct json_object *status;
    struct troubles troubles;
};

static void add(struct assessment *assessment, const char *condition, const char *source,
                const char *message) {
    *ARENA_PUSH(assessment->arena, assessment->troubles) =
        (struct trouble){condition, source ? arena_text(assessment->arena, source) : NULL, message};
}

static void assess_totals(struct assessment *assessment) {
    const struct {
        const char *condition, *member;
        int64_t least;
        const char *before, *after;
    } totals[] = {
        {"dead_jobs", "jobs_dead", 1,
         "jobs that were given up: ", "; see `paidonce jobs --state dead`"},
        {"old_jobs", "oldest_job_age_s", assessment->limits->job_age_s, "a job is not done after ",
         " s; see `paidonce jobs --state pending`"},
        {"attention", "attention_open", 1,
         "items that need a person: ", "; see `paidonce attention`"},
        {"old_spool_files", "oldest_spool_age_s", assessment->limits->spool_age_s,
         "a request has been in the spool for ", " s; see `paidonce check`"},
    };
    for (size_t i = 0; i < COUNT(totals); i++) {
        int64_t value = json_member_integer(assessment->status, totals[i].member);
        if (value >= totals[i].least)
            add(assessment, totals[i].condition, NULL,
                arena_printf(assessment->arena, "%s%" PRId64 "%s", totals[i].before, value,
                             totals[i].after));
    }
}

static void assess_sources(struct assessment *assessment) {
    struct arena *arena = assessment->arena;
    struct json_object *row;
    for (size_t i = 0; (row = json_row(assessment->status, "duplicates", i)) != NULL; i++)
        if (json_member_integer(row, "duplicates") >= assessment->limits->duplicates)
            add(assessment, "duplicates", json_member_text(row, "source"),
                arena_printf(arena,
                             "%" PRId64 " repeats within %" PRId64
                             " s; the provider may not be getting our answers",
                             json_member_integer(row, "duplicates"), assessment->limits->window_s));
    for (size_t i = 0; (row = json_row(assessment->status, "reconciliations", i)) != NULL; i++) {
        const char *source = json_member_text(row, "source"),
                   *error = json_member_text(row, "error");
        if (json_member_integer(row, "differences") > 0)
            add(assessment, "reconciliation_differences", source,
                arena_printf(arena, "differences in the last reconciliation by %s: %" PRId64,
                             json_member_text(row, "kind"),
                             json_member_integer(row, "differences")));
        if (error != NULL)
            add(assessment, "reconciliation_failing", source, arena_text(arena, error));
    }
}

static const struct run {
    const char *condition, *message;
    const char *reasons[3];
} runs[] = {
    {"rejected_signatures",
     "were refused for their signature; the log says why",
     {"bad_signature", "no_signature", "stale"}},
    {"unavailable", "were answered 503; the log says why", {"unavailable"}},
};

/* A run begins with the first rejection after a quiet window, and ends with the next such window.
 */
static void assess_run(struct assessment *assessment, const struct run *run, const char *source,
                       struct json_object *baselines) {
    int64_t total = 0, quiet_s = INT64_MAX;
    struct json_object *row;
    for (size_t i = 0; (row = json_row(assessment->status, "rejections", i)) != NULL; i++)
        for (size_t k = 0; k < COUNT(run->reasons); k++)
            if (text_equal(json_member_text(row, "source"), source) &&
                text_equal(json_member_text(row, "reason"), run->reasons[k])) {
                int64_t age_s = json_member_integer(row, "last_age_s");
                total += json_member_integer(row, "total");
                quiet_s = age_s < quiet_s ? age_s : quiet_s;
            }
    const char *key = arena_printf(assessment->arena, "%s %s", run->condition, source);
    int64_t count = total - json_member_integer(baselines, key);
    if (count >= assessment->limits->failures)
        add(assessment, run->condition, source,
            arena_printf(assessment->arena, "%" PRId64 " requests %s", count, run->message));
    if (count < 0 || (count > 0 && quiet_s > assessment->limits->window_s))
        json_add_integer(baselines, key, total);
}

struct troubles conditions_assess(struct arena *arena, struct db *db, const struct config *config,
                                  struct json_object *baselines) {
    struct assessment assessment = {
        arena, &config->alerts, memory_must(json_object_new_object()), {0}};
    struct error err;
    if (!status_read(db, config, NULL, assessment.status, &err) ||
        !query_into(db, "duplicates", DB_ARGS(text_of_integer(arena, config->alerts.window_s)),
                    assessment.status, &err))
        add(&assessment, "database_down", NULL, arena_text(arena, err.detail));
    assess_totals(&assessment);
    assess_sources(&assessment);
    for (size_t i = 0; i < config->sources.count; i++)
        for (size_t k = 0; k < COUNT(runs); k++)
            assess_run(&assessment, &runs[k], config->sources.items[i].name, baselines);
    json_object_put(assessment.status);
    return assessment.troubles;
}

bool conditions_hidden(struct troubles troubles, const char *condition) {
    static const char *local[] = {"rejected_signatures", "unavailable", "old_spool_files"};
    return troubles.count > 0 && text_equal(troubles.items[0].condition, "database_down") &&
           !words_contain((struct words){local, COUNT(local)}, condition);
}

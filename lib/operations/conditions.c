#include "operations/conditions.h"

#include "report/query.h"
#include "report/status.h"
#include "spool/rejection_counts.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct trouble_kind conditions[] = {
    {"database_down", "Start PostgreSQL, or mend the set-up. Verified requests are kept meanwhile.",
     "paidonce check", "setup"},
    {"schema_unusable",
     "Correct [database] in this program's configuration, or its role's rights, or migrate.",
     "paidonce check", "setup"},
    {"database_unwritable", "Let the database take writes. Verified requests are kept meanwhile.",
     "paidonce check", "setup"},
    {"orders_changed", "Correct [orders] if need be, and migrate.", "paidonce migrate", "setup"},
    {"privileges_lost", "Migrate, or let the poller run. Either restores them.", "paidonce migrate",
     "setup"},
    {"scope_changed", "Give each its former scope. Its requests are kept meanwhile.",
     "paidonce check", "setup"},
    {"poller_stopped", "Start paidonce-outbox, from cron or as a service.", "paidonce check",
     "setup"},
    {"poller_late", "See that its cron job or its service is running.", NULL, NULL},
    {"dead_jobs", "Mend the handler and retry them, or cancel them.", "paidonce jobs --state dead",
     "jobs&state=dead"},
    {"old_jobs", "See what it waits for.", "paidonce jobs --state pending", "jobs&state=pending"},
    {"failing_jobs", "See why, and mend the handler. They are tried again by themselves.",
     "paidonce jobs --state pending", "jobs&state=pending"},
    {"unhandled_jobs", "Add a [handler] for those topics, or cancel the jobs.",
     "paidonce jobs --state unhandled", "jobs&state=unhandled"},
    {"attention", "Decide each of them.", "paidonce attention", "attention"},
    {"old_spool_files", "Find out why the poller does not apply it.", "paidonce check", "setup"},
    {"spool_files", "The poller applies them once it can reach the database.", NULL, NULL},
    {"spool_unknown", "Set [spool] dir, and let this user read that folder.", NULL, NULL},
    {"rejected_signatures",
     "Compare the source's secret with the provider's. Its next good delivery ends this.", NULL,
     NULL},
    {"unavailable", "They wait in the spool, and most providers send them again.", NULL, NULL},
    {"unknown_source", "Compare the URL that the provider has with the one to register.", NULL,
     "setup"},
    {"duplicates", "Look at the provider's list of deliveries; it may not be getting our answers.",
     NULL, NULL},
    {"reconciliation_differences", "Reconcile again to list them, and book what is missing.",
     "paidonce reconcile", "reconcile"},
    {"reconciliation_incomplete", "Check what the source's api_key may read.", NULL, NULL},
    {"reconciliation_failing", "Check the source's api_key.", NULL, NULL},
    {"notices_failing", "Check the source's api_key. They are tried again by themselves.", NULL,
     NULL},
    {"notices_flooded",
     "Real payments are booked from the API's list meanwhile. Block the sender at the web server.",
     NULL, NULL},
    {"old_notices",
     "See that the poller runs. If the source was renamed, removed or given another provider, put "
     "it back until they are fetched.",
     "paidonce check", "setup"},
    {"bad_notices", "If they are the provider's, mend its file.", NULL, NULL},
    {"large_requests", "If they are the provider's, raise [http] max_body.", NULL, NULL},
};

struct assessment {
    struct assessing given;
    struct json_object *status;
    struct troubles troubles;
};

static struct trouble *add(struct assessment *assessment, const char *name, enum severity severity,
                           const char *source, const char *message) {
    const struct trouble_kind *condition = conditions;
    while (!text_equal(condition->name, name))
        if (++condition == conditions + COUNT(conditions))
            abort();
    struct arena *arena = assessment->given.arena;
    struct trouble *trouble = ARENA_PUSH(arena, assessment->troubles);
    *trouble = (struct trouble){condition, severity, source ? arena_text(arena, source) : NULL,
                                arena_text(arena, message), NULL};
    return trouble;
}

static void assess_poller(struct assessment *assessment) {
    struct json_object *status = assessment->status;
    const char *obstacle = json_member_text(status, "write_obstacle"),
               *change = json_member_text(status, "orders_table_change"),
               *ran_at = json_member_text(status, "poller_ran_at");
    const char *message = ran_at ? arena_printf(assessment->given.arena,
                                                "the poller has not run since %.10s %.5s UTC",
                                                ran_at, ran_at + sizeof "2026-01-31")
                                 : "the poller has never run";
    if (obstacle != NULL)
        add(assessment, "database_unwritable", SEVERITY_OUTAGE, NULL, obstacle);
    else if (change != NULL)
        add(assessment, "orders_changed", SEVERITY_OUTAGE, NULL, change);
    else if (json_member_integer(status, "privileges_are_lost"))
        add(assessment, "privileges_lost", SEVERITY_OUTAGE, NULL,
            "the schema has lost its privileges, so that any role can change money");
    else if (!json_member_integer(status, "healthy"))
        add(assessment, "poller_stopped", SEVERITY_OUTAGE, NULL, message);
    else if (json_member_integer(status, "poller_late"))
        add(assessment, "poller_late", SEVERITY_NOTICE, NULL, message);
}

static void assess_totals(struct assessment *assessment) {
    const struct alerts_config *limits = &assessment->given.config->alerts;
    struct arena *arena = assessment->given.arena;
    const char *topics = json_member_text(assessment->status, "unhandled_topics");
    const struct {
        const char *condition;
        enum severity severity;
        const char *member;
        int64_t least;
        const char *before, *after;
    } totals[] = {
        {"dead_jobs", SEVERITY_ALERT, "jobs_dead", 1, "jobs that were given up: ", ""},
        {"old_jobs", SEVERITY_ALERT, "oldest_job_age_s", limits->job_age_s,
         "a job is not done after ", " s"},
        {"failing_jobs", SEVERITY_NOTICE, "jobs_failing", 1, "jobs that are failing: ", ""},
        {"unhandled_jobs", SEVERITY_NOTICE, "jobs_unhandled", 1,
         "jobs that no handler takes: ", topics ? arena_printf(arena, " (%s)", topics) : ""},
        {"attention", SEVERITY_ALERT, "attention_open", 1, "items that need a person: ", ""},
        {"old_spool_files", SEVERITY_ALERT, "oldest_spool_age_s", limits->spool_age_s,
         "a request has been in the spool for ", " s"},
        {"spool_files", SEVERITY_NOTICE, "spool_files", 1, "requests that wait in the spool: ", ""},
    };
    for (size_t i = 0; i < COUNT(totals); i++) {
        int64_t value = json_member_integer(assessment->status, totals[i].member);
        if (value >= totals[i].least)
            add(assessment, totals[i].condition, totals[i].severity, NULL,
                arena_printf(arena, "%s%" PRId64 "%s", totals[i].before, value, totals[i].after));
    }
    const char *sources = json_member_text(assessment->status, "scopes_refused");
    if (sources != NULL)
        add(assessment, "scope_changed", SEVERITY_ALERT, NULL,
            arena_printf(arena, "nothing is booked for sources whose scope has changed: %s",
                         sources));
    if (json_member_text(assessment->status, "spool_error") != NULL)
        add(assessment, "spool_unknown", SEVERITY_UNKNOWN, NULL,
            "whether requests are refused, or wait in the spool, is unknown");
}

static void assess_sources(struct assessment *assessment) {
    const struct alerts_config *limits = &assessment->given.config->alerts;
    struct arena *arena = assessment->given.arena;
    struct json_object *row;
    for (size_t i = 0; (row = json_row(assessment->status, "duplicates", i)) != NULL; i++)
        if (json_member_integer(row, "duplicates") >= limits->duplicates)
            add(assessment, "duplicates", SEVERITY_ALERT, json_member_text(row, "source"),
                arena_printf(arena, "%" PRId64 " repeats within %" PRId64 " s",
                             json_member_integer(row, "duplicates"), limits->window_s));
    for (size_t i = 0; (row = json_row(assessment->status, "reconciliations", i)) != NULL; i++) {
        const char *source = json_member_text(row, "source"),
                   *error = json_member_text(row, "error");
        if (json_member_integer(row, "differences") > 0)
            add(assessment, "reconciliation_differences", SEVERITY_ALERT, source,
                arena_printf(arena, "differences in the last reconciliation by %s: %" PRId64,
                             json_member_text(row, "kind"),
                             json_member_integer(row, "differences")));
        if (json_member_text(row, "unread") != NULL)
            add(assessment, "reconciliation_incomplete", SEVERITY_ALERT, source,
                arena_printf(arena,
                             "money may be missed, since the API does not give these lists: %s",
                             json_member_text(row, "unread")));
        if (error != NULL)
            add(assessment, "reconciliation_failing", SEVERITY_ALERT, source,
                arena_printf(arena, "reconciliation is failing: %s", error));
    }
}

/* One that keeps failing is an item of attention too, and so an alert. */
static void assess_notices(struct assessment *assessment) {
    struct arena *arena = assessment->given.arena;
    struct json_object *row;
    for (size_t i = 0; (row = json_row(assessment->status, "notices", i)) != NULL; i++) {
        const char *source = json_member_text(row, "source");
        int64_t overdue_s = json_member_integer(row, "overdue_s");
        if (json_member_text(row, "error") != NULL)
            add(assessment, "notices_failing", SEVERITY_NOTICE, source,
                arena_printf(arena, "notices that could not be fetched: %" PRId64 " (%s)",
                             json_member_integer(row, "failing"), json_member_text(row, "error")));
        if (json_member_integer(row, "is_flooded"))
            add(assessment, "notices_flooded", SEVERITY_ALERT, source,
                arena_printf(arena, "made-up notices are coming in; %" PRId64 " wait",
                             json_member_integer(row, "waiting")));
        else if (overdue_s >= assessment->given.config->alerts.job_age_s)
            add(assessment, "old_notices", SEVERITY_ALERT, source,
                arena_printf(arena, "a notice is not fetched after %" PRId64 " s", overdue_s));
    }
}

/* The requests that each condition counts. A refusal that only the provider is likely to meet lasts
 * until a delivery is accepted. One that any stranger can cause ends after a quiet window. */
static const struct refusal {
    const char *condition, *message;
    const char *lasting[2], *passing;
} refusals[] = {
    {"rejected_signatures",
     "requests refused for their signature",
     {"bad_signature", "stale"},
     "no_signature"},
    {"unavailable", "requests answered 503", {"unavailable"}, "notices_full"},
    {"unknown_source", "requests of its provider that came for another name", {"wrong_url"}, NULL},
    {"bad_notices", "notices refused for their id", {0}, "bad_notice"},
    {"large_requests", "requests refused for their size", {0}, "too_large"},
};

static bool is_recent(const struct assessment *assessment, struct json_object *row) {
    return json_member_integer(row, "last_age_s") <= assessment->given.config->alerts.window_s;
}

static void assess_refusal(struct assessment *assessment, const struct refusal *refusal,
                           const char *source) {
    struct json_object *row, *last = NULL;
    int64_t count = 0;
    for (size_t i = 0; (row = json_row(assessment->status, "rejections", i)) != NULL; i++) {
        const char *reason = json_member_text(row, "reason");
        bool lasts =
            text_equal(reason, refusal->lasting[0]) || text_equal(reason, refusal->lasting[1]);
        bool passes = text_equal(reason, refusal->passing) && is_recent(assessment, row);
        int64_t more = json_member_integer(row, lasts ? "since_accepted" : "in_run");
        if (!text_equal(json_member_text(row, "source"), source) || !(lasts || passes) || more == 0)
            continue;
        count += more;
        last = last == NULL || lasts ? row : last;
    }
    if (count > 0)
        add(assessment, refusal->condition,
            count >= assessment->given.config->alerts.failures ? SEVERITY_ALERT : SEVERITY_NOTICE,
            source,
            arena_printf(assessment->given.arena, "%s: %" PRId64 " (%s)", refusal->message, count,
                         json_member_text(last, "last_cause")));
}

/* By the counts' own sources, since the console's configuration may name none. */
static void assess_rejections(struct assessment *assessment) {
    struct words sources = {0};
    struct json_object *row;
    for (size_t i = 0; (row = json_row(assessment->status, "rejections", i)) != NULL; i++) {
        const char *source = json_member_text(row, "source");
        if (text_equal(json_member_text(row, "reason"), "unknown_source") &&
            is_recent(assessment, row))
            add(assessment, "unknown_source", SEVERITY_NOTICE, NULL,
                "requests came for a source that is not configured");
        if (words_contain(sources, source) || text_equal(source, REJECTION_NO_SOURCE))
            continue;
        *ARENA_PUSH(assessment->given.arena, sources) = source;
        for (size_t k = 0; k < COUNT(refusals); k++)
            assess_refusal(assessment, &refusals[k], source);
    }
}

static void describe(struct troubles troubles, struct json_object *status) {
    static const char *const levels[] = {"unknown", "warning", "warning", "outage"};
    const char *verdict = NULL;
    json_add(status, "conditions", json_object_new_array());
    for (int severity = SEVERITY_OUTAGE; severity >= 0; severity--)
        for (size_t i = 0; i < troubles.count; i++) {
            struct trouble trouble = troubles.items[i];
            if ((int)trouble.severity != severity)
                continue;
            verdict = verdict ? verdict : levels[severity];
            struct json_object *row = json_add_row(status, "conditions");
            json_add_text(row, "condition", trouble.kind->name);
            json_add_text(row, "level", levels[severity]);
            json_add_text(row, "source", trouble.source);
            json_add_text(row, "message", trouble.message);
            json_add_text(row, "step", trouble.kind->step);
            json_add_text(row, "command", trouble.kind->command);
            json_add_text(row, "page", trouble.kind->page);
        }
    json_add_text(status, "verdict", verdict ? verdict : "ok");
}

static bool read_status(struct assessing given, struct json_object *status, struct error *err) {
    const struct alerts_config *limits = &given.config->alerts;
    bool ok = status_read(given.db, given.config, given.most, status, err) &&
              query_merge_into(given.db, "conditions",
                               DB_ARGS(text_of_integer(given.arena, limits->poller_silence_s)),
                               status, err) &&
              query_into(given.db, "disagreements", DB_NO_ARGS, status, err) &&
              query_into(given.db, "duplicates",
                         DB_ARGS(text_of_integer(given.arena, limits->window_s)), status, err);
    json_add_boolean(status, "database_up", ok);
    return ok;
}

struct troubles conditions_assess(struct assessing assessing, struct json_object *status,
                                  struct error *err) {
    struct assessment assessment = {assessing, status, {0}};
    if (read_status(assessing, status, err))
        assess_poller(&assessment);
    else if (err->cause == CAUSE_DB_SCHEMA || err->cause == CAUSE_DB_REFUSED)
        add(&assessment, "schema_unusable", SEVERITY_OUTAGE, NULL, err->detail);
    else
        add(&assessment, "database_down", SEVERITY_OUTAGE, NULL, "the database cannot be read")
            ->cause = arena_text(assessing.arena, err->detail);
    assess_totals(&assessment);
    assess_sources(&assessment);
    assess_notices(&assessment);
    assess_rejections(&assessment);
    describe(assessment.troubles, status);
    return assessment.troubles;
}

bool conditions_hidden(struct troubles troubles, const char *condition) {
    static const char *local[] = {"rejected_signatures", "unavailable",    "bad_notices",
                                  "unknown_source",      "large_requests", "old_spool_files"};
    const char *first = troubles.count > 0 ? troubles.items[0].kind->name : NULL;
    return (text_equal(first, "database_down") || text_equal(first, "schema_unusable")) &&
           !words_contain((struct words){local, COUNT(local)}, condition);
}

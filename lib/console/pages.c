#include "console/pages.h"

#include "actions/record.h"
#include "console/books.h"
#include "console/chart.h"
#include "console/paging.h"
#include "console/search.h"
#include "console/setup.h"
#include "operations/conditions.h"
#include "reconcile/export_file.h"
#include "report/query.h"

#include <string.h>

enum { MOST_COUNTED = 10000 };

static const char *headline(const char *verdict) {
    return text_equal(verdict, "outage")    ? "Nothing is being fulfilled"
           : text_equal(verdict, "warning") ? "Something needs a look"
           : text_equal(verdict, "unknown") ? "Nothing is wrong that can be seen from here"
                                            : "Running, and nothing needs a person";
}

static bool read_overview(struct visit *visit, struct error *err) {
    static const char *const counts[] = {"jobs_pending", "jobs_dead", "jobs_unhandled",
                                         "attention_open"};
    struct json_object *data = visit->data;
    conditions_assess((struct assessing){.arena = &visit->arena,
                                         .db = visit->db,
                                         .config = visit->config,
                                         .most = text_of_integer(&visit->arena, MOST_COUNTED)},
                      data, err);
    json_add_text(data, "headline", headline(json_member_text(data, "verdict")));
    if (!json_member_integer(data, "database_up") ||
        !query_into(visit->db, "money", DB_NO_ARGS, data, err) ||
        !query_into(visit->db, "hours", DB_NO_ARGS, data, err))
        return false;
    for (size_t i = 0; i < COUNT(counts); i++)
        if (json_member_integer(data, counts[i]) == MOST_COUNTED)
            json_add_text(data, counts[i], arena_printf(&visit->arena, "%d+", MOST_COUNTED));
    chart_lay_out(data);
    return true;
}

static bool read_attention(struct visit *visit, struct error *err) {
    const char *after;
    if (!paging_cursor(visit, &after, err) ||
        !paging_query(visit, "attention", DB_ARGS(after, paging_limit(visit), NULL), "id", err))
        return false;
    visit_mark_advice(visit);
    return true;
}

/* Gives each row of `jobs` its `details`. */
static bool add_job_details(struct visit *visit, struct error *err) {
    struct json_object *job;
    const char *ids = "";
    for (size_t i = 0; (job = json_row(visit->data, "jobs", i)) != NULL; i++)
        ids = arena_printf(&visit->arena, "%s %s", ids, json_member_text(job, "id"));
    if (!query_into(visit->db, "job_details", DB_ARGS(ids), visit->data, err))
        return false;
    for (size_t i = 0; (job = json_row(visit->data, "jobs", i)) != NULL; i++)
        json_add(job, "details", json_object_get(json_row(visit->data, "job_details", i)));
    return true;
}

/* Offers a tab for each state, and reads which is chosen, if any. */
static bool read_tabs(struct visit *visit, const char *const *states, size_t count,
                      const char **state, struct error *err) {
    *state = visit_field(visit, "state");
    for (size_t i = 0; i < count; i++) {
        struct json_object *tab = json_add_row(visit->data, "states");
        json_add_text(tab, "state", states[i]);
        json_add_boolean(tab, "current", text_equal(*state, states[i]));
    }
    return *state == NULL || words_contain((struct words){(const char **)states, count}, *state) ||
           FAIL(err, CAUSE_INPUT, "This link is damaged.");
}

static bool read_subscriptions(struct visit *visit, struct error *err) {
    const char *status, *after;
    return read_tabs(visit, subscription_statuses, SUBSCRIPTION_STATUSES, &status, err) &&
           paging_cursor(visit, &after, err) &&
           paging_query(visit, "subscriptions", DB_ARGS(status, NULL, after, paging_limit(visit)),
                        NULL, err);
}

static bool read_jobs(struct visit *visit, struct error *err) {
    const char *state, *after;
    return read_tabs(visit, job_states, JOB_STATES, &state, err) &&
           paging_cursor(visit, &after, err) &&
           paging_query(visit, "jobs", DB_ARGS(state, NULL, NULL, after, paging_limit(visit)),
                        "seq", err) &&
           add_job_details(visit, err);
}

static bool read_record(struct visit *visit, struct error *err) {
    (void)err;
    const char *chosen = visit_field(visit, "fact");
    for (size_t i = 0; i < RECORDABLE_FACTS; i++) {
        struct json_object *choice = json_add_row(visit->data, "facts");
        json_add_text(choice, "name", fact_kinds[recordable_facts[i]].name);
        json_add_boolean(choice, "chosen",
                         text_equal(fact_kinds[recordable_facts[i]].name, chosen));
    }
    visit_offer_sources(visit);
    return true;
}

static bool read_reconcile(struct visit *visit, struct error *err) {
    (void)err;
    static const struct { const char *name, *argument, *help; } options[] = {EXPORT_FILE_OPTIONS};
    for (size_t i = 0; i < COUNT(options); i++) {
        struct json_object *option = json_add_row(visit->data, "options");
        json_add_text(option, "name", options[i].name);
        json_add_text(option, "help", options[i].help);
        json_add_text(option, "value", visit_field(visit, options[i].name));
    }
    visit_offer_sources(visit);
    return true;
}

const struct page *pages_find(const char *name) {
    static const struct page pages[] = {
        {"overview", "Overview", read_overview, PAGE_BEARS_OUTAGE},
        {"search", "Search", search_read, PAGE_BEARS_OUTAGE},
        {"attention", "Attention", read_attention, PAGE_NEEDS_SNAPSHOT},
        {"subscriptions", "Subscriptions", read_subscriptions, PAGE_NEEDS_SNAPSHOT},
        {"jobs", "Jobs", read_jobs, PAGE_NEEDS_SNAPSHOT},
        {"ledger", "Ledger", books_read, PAGE_NEEDS_SNAPSHOT},
        {"record", "Record", read_record, PAGE_NEEDS_SNAPSHOT},
        {"reconcile", "Reconcile", read_reconcile, PAGE_NEEDS_SNAPSHOT},
        {"setup", "Setup", setup_read, PAGE_CONNECTS_ITSELF},
    };
    for (size_t i = 0; i < COUNT(pages); i++)
        if (strcmp(pages[i].name, name) == 0)
            return &pages[i];
    return NULL;
}

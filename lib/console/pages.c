#include "console/pages.h"

#include "console/books.h"
#include "console/chart.h"
#include "console/inputs.h"
#include "console/items.h"
#include "console/paging.h"
#include "console/search.h"
#include "console/setup.h"
#include "operations/conditions.h"
#include "report/query.h"
#include "report/story.h"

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
    if (!text_equal(json_member_text(data, "verdict"), "outage"))
        setup_add_failures(visit);
    if (json_row(data, "findings", 0) != NULL)
        json_add_text(data, "verdict", "warning");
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
        !paging_query(visit, "attention", DB_ARGS(after, paging_limit(visit), NULL, NULL), "id",
                      err))
        return false;
    items_mark(visit);
    return query_into(visit->db, "item_groups", DB_NO_ARGS, visit->data, err);
}

static void count_offer(struct visit *visit, struct json_object *details, const char *offer,
                        const char *count) {
    json_add_integer(visit->data, count,
                     json_member_integer(visit->data, count) + json_member_integer(details, offer));
}

/* Gives each row of `jobs` its `details`, and counts those that can be retried and cancelled. */
static bool add_job_details(struct visit *visit, struct error *err) {
    struct json_object *job;
    const char *ids = "";
    for (size_t i = 0; (job = json_row(visit->data, "jobs", i)) != NULL; i++)
        ids = arena_printf(&visit->arena, "%s %s", ids, json_member_text(job, "id"));
    if (!query_into(visit->db, "job_details", DB_ARGS(ids), visit->data, err))
        return false;
    for (size_t i = 0; (job = json_row(visit->data, "jobs", i)) != NULL; i++) {
        struct json_object *details = json_row(visit->data, "job_details", i);
        json_add(job, "details", json_object_get(details));
        if (!json_member_integer(details, "is_unpaid")) /* which a retry of all leaves out */
            count_offer(visit, details, "can_retry", "retriable");
        count_offer(visit, details, "can_cancel", "cancellable");
    }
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
                        NULL, err) &&
           story_add_access(visit->db, visit->data, err);
}

static bool read_jobs(struct visit *visit, struct error *err) {
    const char *state, *after;
    return read_tabs(visit, job_states, JOB_STATES, &state, err) &&
           paging_cursor(visit, &after, err) &&
           paging_query(visit, "jobs", DB_ARGS(state, NULL, NULL, after, paging_limit(visit)),
                        "seq", err) &&
           add_job_details(visit, err);
}

/* A form is sent to the page that led to it, or else to its own. */
static bool read_form(struct visit *visit, struct error *err) {
    (void)err;
    const struct form *form = forms_find(visit_field(visit, "page"));
    json_add_text(visit->data, "here", visit_field(visit, "back"));
    inputs_offer(visit, form, NULL);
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
        {"setup", "Setup", setup_read, PAGE_CONNECTS_ITSELF},
    };
    for (size_t i = 0; i < COUNT(pages); i++)
        if (strcmp(pages[i].name, name) == 0)
            return &pages[i];
    static const struct page form = {"form", NULL, read_form, PAGE_NEEDS_SNAPSHOT};
    return forms_find(name) ? &form : NULL;
}

#include "console/pages.h"

#include "base/timestamp.h"
#include "console/chart.h"
#include "report/query.h"
#include "report/status.h"
#include "report/story.h"

#include <string.h>

enum { PAGE_ROWS = 50, MOST_COUNTED = 10000 };

/* Also hands it to the template, as asked_NAME. */
static const char *parameter(struct visit *visit, const char *name) {
    const char *value = exchange_parameter(visit->exchange, &visit->arena, name);
    json_add_text(visit->data, arena_printf(&visit->arena, "asked_%s", name), value);
    return value;
}

static bool read_cursor(struct visit *visit, const char **cursor, struct error *err) {
    *cursor = parameter(visit, "after");
    return *cursor == NULL || text_to_count(span_of(*cursor), &(int64_t){0}) ||
           FAIL(err, CAUSE_INPUT, "This link is damaged.");
}

/* One row more than is shown tells whether there is a next page. */
static const char *page_limit(struct visit *visit) {
    return text_of_integer(&visit->arena, PAGE_ROWS + 1);
}

static bool query_page(struct visit *visit, const char *name, struct db_args args, const char *key,
                       struct error *err) {
    if (!query_into(visit->db, name, args, visit->data, err))
        return false;
    if (json_row(visit->data, name, PAGE_ROWS) != NULL) {
        json_object_array_del_idx(json_object_object_get(visit->data, name), PAGE_ROWS, 1);
        json_add_integer(visit->data, "next",
                         json_member_integer(json_row(visit->data, name, PAGE_ROWS - 1), key));
    }
    return true;
}

static bool read_overview(struct visit *visit, struct error *err) {
    static const char *const counts[] = {"jobs_pending", "jobs_dead", "jobs_unhandled",
                                         "attention_open"};
    struct json_object *data = visit->data;
    if (!status_read(visit->db, visit->config, text_of_integer(&visit->arena, MOST_COUNTED), data,
                     err) ||
        !query_into(visit->db, "money", DB_NO_ARGS, data, err) ||
        !query_into(visit->db, "hours", DB_NO_ARGS, data, err))
        return false;
    json_add_boolean(
        data, "needs_person",
        json_member_integer(data, "attention_open") + json_member_integer(data, "jobs_dead") > 0);
    for (size_t i = 0; i < COUNT(counts); i++)
        if (json_member_integer(data, counts[i]) == MOST_COUNTED)
            json_add_text(data, counts[i], arena_printf(&visit->arena, "%d+", MOST_COUNTED));
    chart_lay_out(data);
    return true;
}

static bool read_search(struct visit *visit, struct error *err) {
    const char *id = parameter(visit, "q"), *before = parameter(visit, "before");
    if (before != NULL && (!timestamp_parse(before, &(int64_t){0}) || strchr(before, '-') == NULL))
        return FAIL(err, CAUSE_INPUT, "This link is damaged.");
    if (id == NULL)
        return true;
    if (!story_read(visit->db, id, parameter(visit, "as"), before, visit->data, err))
        return false;
    struct json_object *match;
    for (size_t i = 0; (match = json_row(visit->data, "matches", i)) != NULL; i++)
        json_add_boolean(
            match, "current",
            text_equal(json_member_text(match, "kind"), json_member_text(visit->data, "kind")));
    json_add_boolean(visit->data, "ambiguous", json_row(visit->data, "matches", 1) != NULL);
    return true;
}

static bool read_attention(struct visit *visit, struct error *err) {
    const char *after;
    return read_cursor(visit, &after, err) &&
           query_page(visit, "attention", DB_ARGS(after, page_limit(visit)), "id", err);
}

static bool read_jobs(struct visit *visit, struct error *err) {
    const char *state = parameter(visit, "state"), *after;
    for (size_t i = 0; i < JOB_STATES; i++) {
        struct json_object *tab = json_add_row(visit->data, "states");
        json_add_text(tab, "state", job_states[i]);
        json_add_boolean(tab, "current", text_equal(state, job_states[i]));
    }
    return read_cursor(visit, &after, err) &&
           query_page(visit, "jobs", DB_ARGS(state, NULL, NULL, after, page_limit(visit)), "seq",
                      err);
}

static bool read_day(struct visit *visit, const char *name, int64_t add_s, const char **time,
                     struct error *err) {
    const char *day = parameter(visit, name);
    int64_t unix_s;
    *time = NULL;
    if (day == NULL)
        return true;
    if (strlen(day) != strlen("2026-01-31") || day[4] != '-' || !timestamp_parse(day, &unix_s))
        return FAIL(err, CAUSE_INPUT, "Write a day as 2026-01-31.");
    char *text = timestamp_format(unix_s + add_s, arena_alloc(&visit->arena, TIMESTAMP_SIZE));
    *time = *text != '\0' ? text : NULL; /* none past the year 9999 */
    return true;
}

bool pages_period(struct visit *visit, const char **from, const char **to, struct error *err) {
    return read_day(visit, "from", 0, from, err) && read_day(visit, "to", 86400, to, err);
}

static bool read_ledger(struct visit *visit, struct error *err) {
    const char *from, *to, *after;
    return pages_period(visit, &from, &to, err) && read_cursor(visit, &after, err) &&
           query_page(visit, "ledger", DB_ARGS(from, to, after, page_limit(visit)), "id", err);
}

const struct page *pages_find(const char *name) {
    static const struct page pages[] = {
        {"overview", "Overview", read_overview},    {"search", "Search", read_search},
        {"attention", "Attention", read_attention}, {"jobs", "Jobs", read_jobs},
        {"ledger", "Ledger", read_ledger},
    };
    for (size_t i = 0; i < COUNT(pages); i++)
        if (strcmp(pages[i].name, name) == 0)
            return &pages[i];
    return NULL;
}

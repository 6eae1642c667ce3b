#include "provider_api/lists.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/timestamp.h"
#include "provider_api/orders.h"

#include <string.h>

enum { USUAL_PERIOD_S = 30 * DAY_S, SHORTEST_WINDOW_S = 3600 };

/* One pass through the lists, and where it stands. */
struct place {
    struct reconciliation *run;
    struct api_import import;
    api_skip_listener *tell_skipped; /* may be NULL */
    bool has_gap;                    /* the API no longer reaches back to `since` */

    int64_t since, installed; /* unix seconds */
    int64_t deadline_ms;
    bool was_cut_off;       /* an earlier pass has left this place */
    bool is_resumed;        /* no page was asked for since it was read */
    bool is_overdue;        /* the run has begun over a day ago, and is failing */
    int64_t found_earlier;  /* differences, before the run was cut off */
    size_t list;            /* past the last when the run is finished */
    int64_t narrowed_s;     /* the window, once it has been refused as it was; else 0 */
    struct buffer group;    /* the id that for_each has come to, such as a location; or empty */
    struct api_pager pager; /* whose `until` is 0 before the first page of a list or group */
};

static const struct api *api_of(const struct place *place) {
    return &place->run->source->provider.api;
}

/* A run with --history saves no place: the poller would resume it as an ordinary run, and fulfil
 * old orders. */
static bool keeps_place(const struct place *place) {
    return place->run->apply && !place->run->is_history;
}

static bool is_finished(const struct place *place) {
    return place->list >= api_of(place)->lists.count;
}

static int64_t later(int64_t one, int64_t other) {
    return one > other ? one : other;
}

/* Looking back stops at the installation: what was paid before that has been dealt with. */
static int64_t start_of(const struct place *place) {
    const struct api *api = api_of(place);
    const struct api_request *list = &api->lists.items[place->list];
    int64_t start = later(place->since - list->look_back_s,
                          place->installed < place->since ? place->installed : place->since);
    int64_t unread_since = json_member_integer(place->import.unread, list->section->name);
    start = unread_since > 0 && unread_since < start ? unread_since : start;
    return api->reach_s > 0 ? later(start, clock_unix() - api->reach_s) : start;
}

/* Moves on to the least id after the present one, if there is one, so that a group that comes or
 * goes during the run shifts no other. */
static bool next_group(struct place *place, struct arena *arena, struct error *err) {
    const struct api_request *list = place->pager.request;
    struct json_object *answer = api_get(&place->import.client, arena, list->for_each, err);
    if (answer == NULL)
        return false;
    struct selection ids = view_select(
        (struct view){.arena = arena, .item = &(struct item){NULL, answer}}, list->for_each_id);
    const char *next = NULL;
    for (size_t i = 0; i < ids.count; i++) {
        const char *id = item_text(&(struct item){NULL, ids.items[i]}, "");
        if (id != NULL && strcmp(id, buffer_text(&place->group)) > 0 &&
            (next == NULL || strcmp(id, next) < 0))
            next = id;
    }
    bool was_first = place->group.size == 0;
    buffer_free(&place->group);
    if (next != NULL)
        buffer_add_text(&place->group, next);
    json_object_put(answer);
    return next != NULL || !was_first ||
           FAIL(err, CAUSE_NETWORK, "source %s: GET %s: nothing at %s", place->run->source->name,
                list->for_each, list->for_each_id);
}

/* After a page was refused: whether there is another way to ask. A cursor may have expired while
 * the run was cut off, and a window may hold more than the API gives for one query. */
static bool ask_otherwise(struct place *place, bool was_resumed, const struct error *err) {
    struct api_pager *pager = &place->pager;
    if (pager->position.size > 0) {
        if (!was_resumed || (err->cause != CAUSE_INPUT && err->cause != CAUSE_NOT_FOUND))
            return false;
        api_pager_free(pager);
        return true;
    }
    place->narrowed_s = (pager->until - pager->since) / 2;
    return pager->request->window_s > 0 && err->cause == CAUSE_INPUT &&
           place->narrowed_s >= SHORTEST_WINDOW_S;
}

/* Takes a page. Windows go from the newest to the oldest, so that a refund precedes its payment. */
static bool take_page(struct place *place, struct error *err) {
    struct api_pager *pager = &place->pager;
    const struct api_request *list = pager->request;
    int64_t start = start_of(place);
    int64_t window_s = place->narrowed_s ? place->narrowed_s : list->window_s;
    bool was_resumed = place->is_resumed;
    place->is_resumed = false;
    pager->id = place->group.size > 0 ? buffer_text(&place->group) : NULL;
    /* The present second is included, except in a list that is late anyway. */
    pager->until = pager->until ? pager->until : clock_unix() + (list->delay_s == 0);
    pager->since = window_s > 0 ? later(start, pager->until - window_s) : start;
    if (!api_import_page(&place->import, pager, err))
        return ask_otherwise(place, was_resumed, err);
    if (pager->finished)
        place->narrowed_s = 0;
    if (pager->finished && pager->since > start) {
        api_pager_free(pager);
        pager->until = pager->since;
    }
    return true;
}

static bool take_group(struct place *place, struct arena *arena, struct error *err) {
    if (place->group.size == 0)
        return next_group(place, arena, err);
    if (!take_page(place, err) || (place->pager.finished && !next_group(place, arena, err)))
        return false;
    if (place->pager.finished && place->group.size > 0) {
        api_pager_free(&place->pager);
        place->pager.until = 0;
    }
    return true;
}

/* Notes that the list is still to be read from its present start, or that it no longer is. */
static bool mark_unread(const struct place *place, struct arena *arena, bool is_unread,
                        struct error *err) {
    const char *name = place->pager.request->section->name;
    if (is_unread)
        json_add_integer(place->import.unread, name, start_of(place));
    else if (json_object_object_get_ex(place->import.unread, name, NULL))
        json_object_object_del(place->import.unread, name);
    else
        return true;
    return !keeps_place(place) ||
           db_exec(place->run->db, "SELECT paidonce.reconcile_unread($1, $2)",
                   DB_ARGS(place->run->source->name,
                           json_finish(arena, json_object_get(place->import.unread))),
                   err);
}

/* After a failure: whether the run goes on without a list that is optional. It does at once if the
 * list is refused, and else after a day of failures, which hold up the lists after it. */
static bool leave_out(const struct place *place, struct arena *arena, struct error *err) {
    const struct api_request *list = place->pager.request;
    bool is_refused = api_has_refused(&place->import.client, err);
    bool is_given_up =
        place->is_overdue && err->cause == CAUSE_NETWORK && place->import.client.retry_after_s == 0;
    if (list->need == LIST_REQUIRED || !(is_refused || is_given_up))
        return false;
    bool is_missed = list->need == LIST_MISSED || !is_refused;
    if (place->tell_skipped != NULL)
        place->tell_skipped(list->section->name, place->import.client.http_status,
                            list->need == LIST_MISSED);
    return mark_unread(place, arena, is_missed, err);
}

/* One request, or a few. */
static bool take_step(struct place *place, struct arena *arena, struct error *err) {
    struct api_pager *pager = &place->pager;
    const struct api_request *list = pager->request = &api_of(place)->lists.items[place->list];
    pager->finished = !api_applies(&place->import, list->instead_of);
    bool ok = pager->finished          ? true
              : list->for_each == NULL ? take_page(place, err)
              : list->for_each_id != NULL
                  ? take_group(place, arena, err)
                  : api_orders_turn(&place->import, pager, place->deadline_ms, err);
    if (ok && !pager->finished)
        return true;
    if (!(ok ? mark_unread(place, arena, false, err) : leave_out(place, arena, err)))
        return false;
    api_pager_free(pager);
    buffer_free(&place->group);
    pager->until = place->narrowed_s = 0;
    place->list++;
    return true;
}

/* `wait` is until a poller may go on. */
static bool save_place(const struct place *place, struct arena *arena, const char *wait,
                       struct error *err) {
    const char *found = text_of_integer(arena, place->found_earlier + place->run->found);
    if (is_finished(place))
        return db_exec(place->run->db, "SELECT paidonce.reconcile_end($1, 'api', $2)",
                       DB_ARGS(place->run->source->name, found), err);
    return db_exec(place->run->db, "SELECT paidonce.reconcile_save($1, $2, $3, $4, $5, $6, $7)",
                   DB_ARGS(place->run->source->name,
                           api_of(place)->lists.items[place->list].section->name,
                           buffer_text(&place->group), text_of_integer(arena, place->pager.until),
                           buffer_text(&place->pager.position), found, wait),
                   err);
}

/* What earlier runs have left. A list that the provider file no longer has is forgotten. */
static bool read_arrears(struct place *place, struct error *err) {
    struct arena arena = {0};
    struct words names = {0};
    for (size_t i = 0; i < api_of(place)->lists.count; i++)
        *ARENA_PUSH(&arena, names) = api_of(place)->lists.items[i].section->name;
    struct rows *rows =
        db_query(place->run->db, "SELECT * FROM paidonce.reconcile_arrears($1, $2)",
                 DB_ARGS(place->run->source->name, json_of_words(&arena, names)), err);
    arena_free(&arena);
    if (rows == NULL)
        return false;
    place->is_overdue = keeps_place(place) && rows_boolean(rows, 0, "is_overdue");
    place->import.unread = document_parse_json(span_of(rows_text(rows, 0, "unread")), err);
    bool ok = place->import.unread != NULL &&
              (!keeps_place(place) ||
               db_exec(place->run->db, "SELECT paidonce.reconcile_unread($1, $2)",
                       DB_ARGS(place->run->source->name, rows_text(rows, 0, "unread")), err));
    rows_free(rows);
    return ok;
}

static bool go_on(struct place *place, struct error *err) {
    const struct api *api = api_of(place);
    struct api_stores stores = {0};
    place->import.stores = &stores;
    bool ok = read_arrears(place, err);
    place->has_gap = api->reach_s > 0 && place->since < clock_unix() - api->reach_s - DAY_S;
    for (bool in_time = true; ok && in_time && !is_finished(place);) {
        struct arena arena = {0};
        ok = take_step(place, &arena, err);
        /* A narrowed window is not saved with the place, so it is finished in this pass. */
        in_time = clock_ms() < place->deadline_ms || place->narrowed_s > 0;
        ok = ok &&
             (!keeps_place(place) || save_place(place, &arena, in_time ? "5 minutes" : "0", err));
        progress_show("records compared", place->run->compared, 0);
        arena_free(&arena);
    }
    api_pager_free(&place->pager);
    buffer_free(&place->group);
    json_object_put(place->import.unread);
    place->import.unread = NULL;
    place->import.stores = NULL;
    arena_free(&stores.arena);
    if (!ok && keeps_place(place) && !error_is_outage(err))
        db_exec(place->run->db, "SELECT paidonce.reconcile_fail($1, $2)",
                DB_ARGS(place->run->source->name, err->detail), &(struct error){0});
    return ok;
}

/* A place that names no list is in the first: the first release knew only one. If the provider file
 * no longer has the list, the run starts over. Returns whether there was a place. */
static bool read_place(const struct api *api, const struct rows *saved, struct place *place) {
    const char *list = rows_text(saved, 0, "list"), *group = rows_text(saved, 0, "part"),
               *position = rows_text(saved, 0, "position");
    place->since = rows_integer(saved, 0, "since_unix");
    place->found_earlier = rows_integer(saved, 0, "found");
    for (size_t i = 0; i < api->lists.count && (list != NULL || position != NULL); i++)
        if (list == NULL || text_equal(list, api->lists.items[i].section->name)) {
            place->list = i;
            place->is_resumed = true;
            place->pager.until = rows_integer(saved, 0, "until_unix");
            buffer_add_text(&place->group, group ? group : "");
            buffer_add_text(&place->pager.position, position ? position : "");
            return true;
        }
    return false;
}

/* `since` is NULL for the poller. */
static bool resume(struct place *place, const char *since, struct error *err) {
    struct rows *saved = db_query(place->run->db, "SELECT * FROM paidonce.reconcile_resume($1, $2)",
                                  DB_ARGS(place->run->source->name, since), err);
    bool ok = saved != NULL;
    if (ok && rows_count(saved) > 0) {
        place->installed = rows_integer(saved, 0, "installed_unix");
        place->was_cut_off = read_place(api_of(place), saved, place);
        ok = go_on(place, err);
    }
    rows_free(saved);
    return ok;
}

static bool run_afresh(struct place *place, struct error *err) {
    struct rows *rows = db_query(place->run->db,
                                 "SELECT floor(extract(epoch FROM installed_at))::bigint AS unix"
                                 " FROM paidonce.installation",
                                 DB_NO_ARGS, err);
    if (rows == NULL)
        return false;
    place->installed = rows_integer(rows, 0, "unix");
    rows_free(rows);
    return go_on(place, err);
}

static struct place first_place(struct reconciliation *run, int64_t deadline_ms) {
    return (struct place){.run = run,
                          .import = {.client = {run->config, run->db, run->source},
                                     .mode = run->apply ? API_BOOK : API_TRY,
                                     .reconciliation = run},
                          .deadline_ms = deadline_ms};
}

bool api_lists_reconcile(struct reconciliation *run, api_skip_listener *tell_skipped,
                         struct error *err) {
    struct place place = first_place(run, INT64_MAX);
    int64_t now = clock_unix(), reach_s = api_of(&place)->reach_s;
    int64_t oldest = reach_s > 0 ? now - reach_s : 0;
    place.tell_skipped = tell_skipped;
    place.since = later(oldest, now - USUAL_PERIOD_S);
    if (run->from != NULL)
        timestamp_parse(run->from, &place.since);
    if (place.since < oldest)
        return FAIL(err, CAUSE_USAGE,
                    "this API reaches back only %d days; reconcile what is older with --csv",
                    (int)(reach_s / DAY_S));
    if (!keeps_place(&place))
        return run_afresh(&place, err);
    /* A resumed run goes on towards older records, so a second run fetches what has come since. */
    char since[TIMESTAMP_SIZE];
    struct place second = place;
    return resume(&place, timestamp_format(place.since, since), err) &&
           (!place.was_cut_off || resume(&second, "infinity", err));
}

bool api_lists_reconcile_if_due(struct reconciliation *run, int64_t deadline_ms, bool *has_gap,
                                struct error *err) {
    struct place place = first_place(run, deadline_ms);
    bool ok = resume(&place, NULL, err);
    *has_gap = place.has_gap;
    return ok;
}

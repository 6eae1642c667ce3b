#include "actions/erase.h"

#include "base/json.h"

const char *const erase_kinds[ERASE_KINDS] = {"order", "payment", "subscription", "account"};

struct search {
    const struct config *config;
    const char *kind, *id;
    struct json_object *found; /* [scope, event id] of each event that names it */
};

static bool names_it(const struct search *search, struct arena *arena, const struct source *source,
                     const struct event *event, struct json_object *ids) {
    bool is_account = text_equal(search->kind, "account"),
         is_order = text_equal(search->kind, "order");
    for (size_t i = 0; i < json_object_array_length(ids); i++)
        if (words_contain(event->names, json_object_get_string(json_object_array_get_idx(ids, i))))
            return true;
    if (!is_account && !is_order && words_contain(event->names, search->id))
        return true;
    return !text_equal(search->kind, "payment") &&
           words_contain(event->references,
                         is_account ? search->id : source_reference(arena, source, search->id));
}

/* Without a source of its scope, nothing can tell an id from other text, and the body goes. */
static bool is_about_it(const struct search *search, struct arena *arena, const struct rows *row) {
    const struct source *source = config_source(search->config, rows_text(row, 0, "source"));
    source = source ? source : config_source_of_scope(search->config, rows_text(row, 0, "scope"));
    if (source == NULL)
        return true;
    struct events events = events_read(arena, config_reading(search->config, source),
                                       rows_bytes(arena, row, 0, "body"), "unknown");
    struct json_object *ids = json_tokener_parse(rows_text(row, 0, "ids"));
    bool is_named = false;
    for (size_t i = 0; i < events.count; i++)
        is_named |= names_it(search, arena, source, &events.items[i], ids);
    json_object_put(ids);
    return is_named;
}

static bool take_candidate(void *user, const struct rows *row, struct error *err) {
    (void)err;
    struct search *search = user;
    struct arena arena = {0};
    if (rows_count(row) > 0 && is_about_it(search, &arena, row)) {
        struct json_object *key = memory_must(json_object_new_array());
        json_append(key, json_object_new_string(rows_text(row, 0, "scope")));
        json_append(key, json_object_new_string(rows_text(row, 0, "event_id")));
        json_append(search->found, key);
    }
    arena_free(&arena);
    return true;
}

const char *action_erase(struct action action, const char *kind, const char *id,
                         struct error *err) {
    /* The shop's table may spell an order's id otherwise. */
    id = db_value(action.db, action.arena,
                  "SELECT CASE $1 WHEN 'order' THEN paidonce.order_spelled($2) ELSE $2 END",
                  DB_ARGS(kind, id), err);
    struct search search = {action.config, kind, id, memory_must(json_object_new_array())};
    bool ok =
        id != NULL && db_stream(action.db, "SELECT * FROM paidonce.erasure_candidates($1, $2)",
                                DB_ARGS(kind, id), take_candidate, &search, err);
    const char *events = json_finish(action.arena, search.found);
    const char *summary =
        ok ? db_value(action.db, action.arena,
                      "SELECT format('bodies: %s, messages: %s, outputs of jobs: %s', bodies,"
                      " messages, outputs) FROM paidonce.erase($1, $2, $3)",
                      DB_ARGS(kind, id, events), err)
           : NULL;
    return summary != NULL && action_log(action, "erase", id, summary, err) ? summary : NULL;
}

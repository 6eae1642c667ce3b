#include "console/search.h"

#include "actions/erase.h"
#include "base/timestamp.h"
#include "console/items.h"
#include "report/query.h"
#include "report/spooled.h"
#include "report/story.h"
#include "report/typed.h"

#include <string.h>

enum { MOST_CANDIDATES = 20 };

/* The only one, or the only one of which the whole id was given. Never an order or an account by
 * its start: 100 may well be another order than 1001. */
static struct json_object *sole_candidate(struct json_object *data) {
    struct json_object *first = json_row(data, "candidates", 0),
                       *second = json_row(data, "candidates", 1);
    const char *kind = json_member_text(first, "kind");
    if ((text_equal(kind, "order") || text_equal(kind, "account")) &&
        !json_member_integer(first, "is_whole"))
        return NULL;
    return second == NULL ||
                   json_member_integer(first, "is_whole") > json_member_integer(second, "is_whole")
               ? first
               : NULL;
}

static bool read_nearest(struct visit *visit, struct words ids, struct error *err) {
    struct json_object *data = visit->data;
    for (size_t i = 0; i < ids.count && json_row(data, "candidates", 0) == NULL; i++)
        if (!query_into(visit->db, "candidates", DB_ARGS(ids.items[i]), data, err))
            return false;
    json_add_boolean(data, "has_more", json_row(data, "candidates", MOST_CANDIDATES) != NULL);
    struct json_object *nearest = sole_candidate(data);
    if (nearest == NULL)
        return true;
    json_add(data, "nearest", json_object_get(nearest));
    return story_read(visit->db, json_member_text(nearest, "id"), json_member_text(nearest, "kind"),
                      NULL, data, err);
}

static bool read_story(struct visit *visit, struct words ids, const char *before,
                       struct error *err) {
    for (size_t i = 0; i < ids.count; i++) {
        if (!story_read(visit->db, ids.items[i], visit_field(visit, "as"), before, visit->data,
                        err))
            return false;
        if (json_member_text(visit->data, "kind") != NULL)
            return true;
    }
    return read_nearest(visit, ids, err);
}

/* What the page offers to act on. */
static bool read_loose_ends(struct visit *visit, const char *kind, const char *id,
                            struct error *err) {
    struct json_object *data = visit->data;
    const char *jobs =
        db_value(visit->db, &visit->arena, query_text("open_jobs"), DB_ARGS(kind, id), err);
    json_add_boolean(data, arena_printf(&visit->arena, "of_%s", kind), true);
    json_add_boolean(data, "can_erase",
                     words_contain((struct words){(const char **)erase_kinds, ERASE_KINDS}, kind) &&
                         json_row(data, "timeline", 0) != NULL);
    if (jobs == NULL || !query_into(visit->db, "job_details", DB_ARGS(jobs), data, err) ||
        !query_into(visit->db, "attention", DB_ARGS(NULL, "50", id, kind), data, err))
        return false;
    items_mark(visit);
    return true;
}

bool search_read(struct visit *visit, struct error *err) {
    const char *text = visit_field(visit, "q"), *before = visit_field(visit, "before");
    struct json_object *data = visit->data, *match;
    if (before != NULL && (!timestamp_parse(before, &(int64_t){0}) || strchr(before, '-') == NULL))
        return FAIL(err, CAUSE_INPUT, "This link is damaged.");
    if (text == NULL)
        return true;
    if (strlen(text) > ID_BYTES)
        return FAIL(err, CAUSE_INPUT, "No id is longer than %d bytes.", ID_BYTES);
    struct words ids = typed_ids(&visit->arena, text);
    spooled_search(visit->config, ids, data);
    if (!read_story(visit, ids, before, err))
        return false;
    if (json_member_text(data, "kind") == NULL)
        return true;
    for (size_t i = 0; (match = json_row(data, "matches", i)) != NULL; i++)
        json_add_boolean(
            match, "current",
            text_equal(json_member_text(match, "kind"), json_member_text(data, "kind")));
    json_add_boolean(data, "ambiguous", json_row(data, "matches", 1) != NULL);
    return read_loose_ends(visit, json_member_text(data, "kind"), json_member_text(data, "id"),
                           err);
}

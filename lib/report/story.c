#include "report/story.h"

#include "report/query.h"

static const char *choose_kind(struct json_object *story, const char *wanted) {
    struct json_object *match;
    for (size_t i = 0; (match = json_row(story, "matches", i)) != NULL; i++)
        if (text_equal(json_member_text(match, "kind"), wanted))
            return wanted;
    return json_member_text(json_row(story, "matches", 0), "kind");
}

/* The shop's table may spell the id otherwise, and everything is kept under its spelling. */
static bool read_order(struct db *db, const char **id, struct json_object *story,
                       struct error *err) {
    if (!query_one_into(db, "order", DB_ARGS(*id), story, err))
        return false;
    struct json_object *order = json_object_object_get(story, "order");
    json_add_text(story, "orders_refusal", json_member_text(order, "refusal"));
    if (json_member_text(order, "id") == NULL) {
        json_object_object_del(story, "order");
        return true;
    }
    json_object_object_del(order, "refusal");
    *id = json_member_text(order, "id");
    return true;
}

bool story_add_access(struct db *db, struct json_object *story, struct error *err) {
    struct json_object *row;
    const char *rows = json_object_to_json_string(json_object_object_get(story, "subscriptions"));
    if (!query_into(db, "access", DB_ARGS(rows), story, err))
        return false;
    for (size_t i = 0; (row = json_row(story, "subscriptions", i)) != NULL; i++)
        json_add(row, "access", json_object_get(json_row(story, "access", i)));
    json_object_object_del(story, "access");
    return true;
}

bool story_read(struct db *db, const char *id, const char *kind, const char *before,
                struct json_object *story, struct error *err) {
    if ((kind == NULL || text_equal(kind, "order")) && !read_order(db, &id, story, err))
        return false;
    json_add_text(story, "id", id);
    if (!query_into(db, "matches", DB_ARGS(id), story, err))
        return false;
    kind = choose_kind(story, kind);
    if (kind == NULL)
        return true;
    before = before ? before : "infinity";
    json_add_text(story, "kind", kind);
    return query_into(db, "payments", DB_ARGS(kind, id), story, err) &&
           query_into(db, "timeline", DB_ARGS(kind, id, before), story, err) &&
           (!text_equal(kind, "order") ||
            query_one_into(db, "order_status", DB_ARGS(id), story, err)) &&
           (!text_equal(kind, "subscription") ||
            (query_into(db, "subscriptions", DB_ARGS(NULL, id, NULL, NULL), story, err) &&
             story_add_access(db, story, err) &&
             query_into(db, "invoices", DB_ARGS(id), story, err))) &&
           (!text_equal(kind, "account") ||
            (query_into(db, "balances", DB_ARGS(id), story, err) &&
             query_into(db, "earlier", DB_ARGS(id, before), story, err)));
}

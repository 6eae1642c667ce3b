#include "report/story.h"

#include "report/query.h"

static const char *choose_kind(struct json_object *story, const char *wanted) {
    struct json_object *match;
    for (size_t i = 0; (match = json_row(story, "matches", i)) != NULL; i++)
        if (text_equal(json_member_text(match, "kind"), wanted))
            return wanted;
    return json_member_text(json_row(story, "matches", 0), "kind");
}

bool story_read(struct db *db, const char *id, const char *kind, const char *before,
                struct json_object *story, struct error *err) {
    json_add_text(story, "id", id);
    if (!query_into(db, "matches", DB_ARGS(id), story, err))
        return false;
    kind = choose_kind(story, kind);
    before = before ? before : "infinity";
    json_add_text(story, "kind", kind);
    return kind == NULL || (query_into(db, "payments", DB_ARGS(kind, id), story, err) &&
                            query_into(db, "timeline", DB_ARGS(kind, id, before), story, err) &&
                            (!text_equal(kind, "account") ||
                             (query_into(db, "balances", DB_ARGS(id), story, err) &&
                              query_into(db, "earlier", DB_ARGS(id, before), story, err))));
}

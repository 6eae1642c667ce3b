#include "outbox/queue.h"

#include "base/json.h"

const char *queue_describe(struct arena *arena, const struct config *config,
                           const char *retries_until) {
    struct json_object *poller = json_object_new_object(), *leases = json_object_new_object(),
                       *unhandled = json_object_new_array();
    for (size_t i = 0; i < TOPIC_COUNT; i++) {
        const struct handler *handler = config_handler(config, handler_topics[i]);
        if (handler != NULL)
            json_add_integer(leases, handler_topics[i], handler->timeout_s + QUEUE_LEASE_MARGIN_S);
        else
            json_object_array_add(unhandled, json_object_new_string(handler_topics[i]));
    }
    json_object_object_add(poller, "leases", leases);
    json_object_object_add(poller, "unhandled", unhandled);
    json_add_integer(poller, "max_attempts", config->outbox.max_attempts);
    json_add_text(poller, "retries_until", retries_until);
    return json_finish(arena, poller);
}

const char *queue_now(struct arena *arena, struct db *db, struct error *err) {
    return db_value(db, arena, "SELECT to_jsonb(now()) #>> '{}'", DB_NO_ARGS, err);
}

bool queue_survey(struct db *db, const char *poller, int64_t most, int64_t *ready,
                  struct error *err) {
    struct arena arena = {0};
    struct db_args args = DB_ARGS(poller, text_of_integer(&arena, most));
    struct rows *rows = db_call(db, "SELECT paidonce.jobs_survey($1, $2) AS ready", args, err);
    bool ok = rows != NULL;
    *ready = ok ? rows_integer(rows, 0, "ready") : 0;
    rows_free(rows);
    arena_free(&arena);
    return ok;
}

#include "store/receive.h"

#include "base/json.h"
#include "base/timestamp.h"

static void add_time(struct json_object *object, const char *key, int64_t unix_s) {
    char text[TIMESTAMP_SIZE];
    if (unix_s != 0)
        json_add_text(object, key, timestamp_format(unix_s, text));
}

/* The members are the fields of the SQL type paidonce.event. */
static const char *event_json(struct arena *arena, const struct arrival *arrival,
                              const struct event *event) {
    static const char *const ways[] = {
        [VIA_WEBHOOK] = "webhook", [VIA_SPOOL] = "spool",   [VIA_API] = "api",
        [VIA_FILE] = "file",       [VIA_MANUAL] = "manual", [VIA_REPROCESS] = "reprocess"};
    struct json_object *object = json_object_new_object(), *facts = json_object_new_array();
    json_add_text(object, "source", arrival->source->name);
    json_add_text(object, "scope", arrival->source->scope);
    json_add_text(object, "via", ways[arrival->via]);
    json_add_text(object, "body_with", arrival->body_with);
    add_time(object, "received_at", arrival->received_at);

    json_add_text(object, "event_id", event->id);
    json_add_text(object, "event_type", event->type);
    json_add_text(object, "verdict", verdict_name(event->verdict));
    /* A long note may have been cut within a character. */
    json_add_text(object, "note",
                  event->note && text_is_utf8(span_of(event->note)) ? event->note : NULL);
    add_time(object, "occurred_at", event->occurred_at);
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (event->facts & BIT(fact))
            json_object_array_add(facts, json_object_new_string(fact_kinds[fact].name));
    json_object_object_add(object, "facts", facts);
    for (int field = 0; field < FIELD_COUNT; field++)
        json_add_text(object, field_kinds[field].column, event->fields[field]);
    json_add_text(object, "is_foreign", event->foreign ? "true" : NULL);
    return json_finish(arena, object);
}

const char *store_receive(struct db *db, struct arena *arena, struct arrival *arrival,
                          const struct event *event, struct error *err) {
    struct db_args args = DB_ARGS(event_json(arena, arrival, event));
    args.bytes = &arrival->body;
    struct rows *rows = db_call(db, "SELECT paidonce.receive($1, $2)", args, err);
    if (rows == NULL)
        return NULL;
    const char *answer = arena_text(arena, rows_at(rows, 0, 0)),
               *repeat = text_after(answer, "again ");
    rows_free(rows);
    if (repeat == NULL && arrival->body.data != NULL) {
        arrival->body_with = event->id;
        arrival->body = (struct span){0};
    }
    return repeat ? repeat : answer;
}

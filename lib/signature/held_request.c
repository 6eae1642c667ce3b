#include "signature/held_request.h"

#include "base/json.h"

#include <string.h>

static void keep_header(struct json_object *kept, struct headers headers, const char *name) {
    if (name != NULL)
        json_add_text(kept, name, headers_find(headers, name));
}

static struct json_object *headers_read_by(const struct scheme *scheme, struct headers headers) {
    struct json_object *kept = memory_must(json_object_new_object());
    const struct words lists[] = {scheme->headers, scheme->timestamp_headers, scheme->id_headers};
    for (size_t i = 0; i < COUNT(lists); i++)
        for (size_t j = 0; j < lists[i].count; j++)
            keep_header(kept, headers, lists[i].items[j]);
    for (size_t i = 0; i < scheme->texts.count; i++)
        for (size_t j = 0; j < scheme->texts.items[i].count; j++)
            if (scheme->texts.items[i].items[j].kind == PART_HEADER)
                keep_header(kept, headers, scheme->texts.items[i].items[j].text);
    keep_header(kept, headers, scheme->only_with.name);
    keep_header(kept, headers, scheme->certificate.header);
    return kept;
}

struct span held_request_write(struct arena *arena, const struct scheme *scheme,
                               const struct held_request *request) {
    const struct signed_message *message = &request->message;
    struct json_object *head = memory_must(json_object_new_object());
    json_add_integer(head, "received_at", request->received_at);
    json_add_text(head, "query", message->query);
    json_add(head, "headers", headers_read_by(scheme, message->headers));
    struct buffer bytes = {0};
    buffer_printf(&bytes, "%s\n", json_finish(arena, head));
    buffer_add(&bytes, message->body.data, message->body.size);
    return buffer_finish(arena, &bytes);
}

bool held_request_read(struct arena *arena, struct span bytes, struct held_request *request,
                       struct error *err) {
    const char *end = bytes.size > 0 ? memchr(bytes.data, '\n', bytes.size) : NULL;
    size_t head_size = end ? (size_t)(end - bytes.data) : 0;
    struct json_object *head = json_tokener_parse(arena_copy(arena, bytes.data, head_size));
    struct json_object *headers = json_object_object_get(head, "headers");
    if (end == NULL || !json_object_is_type(headers, json_type_object)) {
        json_object_put(head);
        return FAIL(err, CAUSE_INPUT, "a stored request is damaged");
    }
    const char *query = json_member_text(head, "query");
    *request = (struct held_request){.message = {.body = {end + 1, bytes.size - head_size - 1},
                                                 .query = query ? arena_text(arena, query) : NULL},
                                     .received_at = json_member_integer(head, "received_at")};
    struct json_object_iter header;
    json_object_object_foreachC(headers, header) {
        if (json_object_is_type(header.val, json_type_string))
            *ARENA_PUSH(arena, request->message.headers) =
                (struct header){arena_text(arena, header.key),
                                arena_text(arena, json_object_get_string(header.val))};
    }
    json_object_put(head);
    return true;
}

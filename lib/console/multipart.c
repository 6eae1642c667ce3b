#include "console/multipart.h"

#include <string.h>

enum { BOUNDARY_BYTES = 70, MOST_PARTS = 100 };

/* Splits off what precedes the first `mark`, and drops the mark. False if there is none. */
static bool take_until(struct span *rest, const char *mark, struct span *head) {
    size_t size = strlen(mark);
    for (size_t at = 0; at + size <= rest->size; at++)
        if (rest->data[at] == *mark && memcmp(rest->data + at, mark, size) == 0) {
            *head = (struct span){rest->data, at};
            *rest = (struct span){rest->data + at + size, rest->size - at - size};
            return true;
        }
    return false;
}

static bool add_part(struct arena *arena, struct span part, struct json_object *fields) {
    struct span headers, name;
    if (!take_until(&part, "\r\n\r\n", &headers) || !take_until(&headers, "; name=\"", &name) ||
        !take_until(&headers, "\"", &name))
        return false;
    json_add(fields, text_as_utf8(arena, name),
             json_object_new_string_len(part.data, (int)part.size));
    return true;
}

static bool add_parts(struct arena *arena, const char *boundary, struct span rest,
                      struct json_object *fields) {
    const char *between = arena_printf(arena, "\r\n--%s", boundary);
    struct span part;
    if (!take_until(&rest, between + strlen("\r\n"), &part))
        return false;
    for (int count = 0; rest.size < 2 || memcmp(rest.data, "--", 2) != 0; count++)
        if (count == MOST_PARTS || !take_until(&rest, between, &part) ||
            !add_part(arena, part, fields))
            return false;
    return true;
}

struct json_object *multipart_parse(const char *content_type, struct span body) {
    struct arena arena = {0};
    struct json_object *fields = memory_must(json_object_new_object());
    const char *parameter = strstr(content_type, "boundary=");
    struct words words = text_split(&arena, parameter ? strchr(parameter, '=') + 1 : "", "\";");
    if (words.count == 0 || strlen(words.items[0]) > BOUNDARY_BYTES ||
        !add_parts(&arena, words.items[0], body, fields)) {
        json_object_put(fields);
        fields = NULL;
    }
    arena_free(&arena);
    return fields;
}

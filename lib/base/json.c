#include "base/json.h"

void json_add_text(struct json_object *object, const char *key, const char *text) {
    if (text != NULL)
        json_object_object_add(object, key, memory_must(json_object_new_string(text)));
}

void json_add_integer(struct json_object *object, const char *key, int64_t value) {
    json_object_object_add(object, key, memory_must(json_object_new_int64(value)));
}

const char *json_member_text(struct json_object *object, const char *key) {
    struct json_object *member = json_object_object_get(object, key);
    return json_object_is_type(member, json_type_string) ? json_object_get_string(member) : NULL;
}

const char *json_finish(struct arena *arena, struct json_object *value) {
    const char *text =
        arena_text(arena, json_object_to_json_string_ext(
                              value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(value);
    return text;
}

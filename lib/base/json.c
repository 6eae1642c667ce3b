#include "base/json.h"

#include <errno.h>
#include <stdlib.h>

void json_add_or_null(struct json_object *object, const char *key, struct json_object *value) {
    if (json_object_object_add(object, key, value) != 0)
        abort();
}

void json_add(struct json_object *object, const char *key, struct json_object *value) {
    json_add_or_null(object, key, memory_must(value));
}

void json_append(struct json_object *array, struct json_object *value) {
    if (json_object_array_add(array, memory_must(value)) != 0)
        abort();
}

void json_add_text(struct json_object *object, const char *key, const char *text) {
    if (text != NULL)
        json_add(object, key, json_object_new_string(text));
}

void json_add_integer(struct json_object *object, const char *key, int64_t value) {
    json_add(object, key, json_object_new_int64(value));
}

void json_add_boolean(struct json_object *object, const char *key, bool value) {
    json_add(object, key, json_object_new_boolean(value));
}

static struct json_object *array_of(struct words words) {
    struct json_object *array = memory_must(json_object_new_array());
    for (size_t i = 0; i < words.count; i++)
        json_append(array, json_object_new_string(words.items[i]));
    return array;
}

void json_add_words(struct json_object *object, const char *key, struct words words) {
    json_add(object, key, array_of(words));
}

struct json_object *json_add_row(struct json_object *object, const char *key) {
    struct json_object *array = json_object_object_get(object, key),
                       *row = memory_must(json_object_new_object());
    if (array == NULL)
        json_add(object, key, array = json_object_new_array());
    json_append(array, row);
    return row;
}

struct json_object *json_row(struct json_object *object, const char *key, size_t index) {
    struct json_object *array = json_object_object_get(object, key);
    return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index)
                                                       : NULL;
}

int64_t json_member_integer(struct json_object *object, const char *key) {
    return json_object_get_int64(json_object_object_get(object, key));
}

const char *json_member_text(struct json_object *object, const char *key) {
    struct json_object *member = json_object_object_get(object, key);
    return json_object_is_type(member, json_type_string) ? json_object_get_string(member) : NULL;
}

const char *json_finish(struct arena *arena, struct json_object *value) {
    errno = 0;
    const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN |
                                                                 JSON_C_TO_STRING_NOSLASHESCAPE);
    memory_check();
    text = arena_text(arena, text);
    json_object_put(value);
    return text;
}

const char *json_of_words(struct arena *arena, struct words words) {
    return json_finish(arena, array_of(words));
}

/* Shorthand for json-c. Out of memory it aborts, where json-c would leave a member out. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/text.h"

#include <json-c/json.h>
#include <stdbool.h>

/* Both take over the value, which is not JSON's null. */
void json_add(struct json_object *object, const char *key, struct json_object *value);
void json_append(struct json_object *array, struct json_object *value);
/* Takes over the value. NULL is JSON's null. */
void json_add_or_null(struct json_object *object, const char *key, struct json_object *value);
/* Adds nothing for a NULL text. */
void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_integer(struct json_object *object, const char *key, int64_t value);

void json_add_boolean(struct json_object *object, const char *key, bool value);
void json_add_words(struct json_object *object, const char *key, struct words words);
/* Appends a new object to the array under `key`, which is made if need be, and lends it. */
struct json_object *json_add_row(struct json_object *object, const char *key);

/* The elements of the array under `key`, one by one, and then NULL. */
struct json_object *json_row(struct json_object *object, const char *key, size_t index);
/* 0 if it is absent or null. */
int64_t json_member_integer(struct json_object *object, const char *key);
/* The member if it is a string, else NULL. Borrowed from the object, which may be NULL. */
const char *json_member_text(struct json_object *object, const char *key);

/* Puts the value, and returns it as compact text in the arena. */
const char *json_finish(struct arena *arena, struct json_object *value);
/* The words as the text of an array, in the arena. */
const char *json_of_words(struct arena *arena, struct words words);

#endif

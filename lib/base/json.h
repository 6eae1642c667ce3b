/* Shorthand for json-c. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/memory.h"

#include <json-c/json.h>

/* Adds nothing for a NULL text. */
void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_integer(struct json_object *object, const char *key, int64_t value);

/* The member if it is a string, else NULL. Borrowed from the object, which may be NULL. */
const char *json_member_text(struct json_object *object, const char *key);

/* Puts the value, and returns it as compact text in the arena. */
const char *json_finish(struct arena *arena, struct json_object *value);

#endif

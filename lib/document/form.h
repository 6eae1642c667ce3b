/* Bodies of the type application/x-www-form-urlencoded, as flat JSON objects of text. */
#ifndef DOCUMENT_FORM_H
#define DOCUMENT_FORM_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

struct json_object;

/* Walks through a form's fields in the order in which they came. Starts as {.rest = TEXT}. */
struct form_reader {
    struct span rest;
    struct buffer name, value; /* decoded */
    bool is_broken;            /* this field has a broken % escape, or a name that is no text */
};

/* False at the end. */
bool form_next(struct form_reader *reader);
void form_reader_free(struct form_reader *reader);

/* The last value of that name, in the arena. NULL if there is none, or it is empty or no text. */
const char *form_value(struct arena *arena, struct span form, const char *name);

/* The caller puts the result. NULL, with CAUSE_UNREADABLE, for a broken % escape or a name that is
 * no text. Of a repeated name the last value counts, as in JSON. */
struct json_object *form_parse(struct span body, struct error *err);

void form_write(struct json_object *object, struct buffer *out);

/* Appends the bytes as PHP's urlencode writes them: a space as +, and all but letters, digits, -, _
 * and . as %XX. */
void form_add_escaped(struct buffer *out, struct span bytes);

#endif

/* Bodies of the type application/x-www-form-urlencoded, as flat JSON objects of text. */
#ifndef PROVIDER_FORM_H
#define PROVIDER_FORM_H

#include "base/buffer.h"
#include "base/error.h"

struct json_object;

/* The caller puts the result. NULL, with CAUSE_UNREADABLE, for a broken % escape or a name that is
 * no text. Of a repeated name the last value counts, as in JSON. */
struct json_object *form_parse(struct span body, struct error *err);

void form_write(struct json_object *object, struct buffer *out);

#endif

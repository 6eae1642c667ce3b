/* A parsed body, and the items in it that each make one event. */
#ifndef DOCUMENT_DOCUMENT_H
#define DOCUMENT_DOCUMENT_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/settings.h"

struct json_object;

enum { BATCH_ITEMS = 1000, DOCUMENT_DEPTH = 128, DOCUMENT_BYTES = 40 * 1024 * 1024 };

enum body_format { BODY_JSON, BODY_FORM, BODY_EITHER /* JSON if it starts with a brace */ };
setting_reader setting_body_format;

/* Where a batch keeps its items: the array, and the place within each element. */
struct batch {
    const char *array; /* NULL: the whole body is the one item */
    const char *within;
};

struct item {
    struct json_object *root, *object; /* borrowed from the document */
};

struct document {
    struct json_object *root;
    struct item *items;
    size_t count;
};

/* One JSON object or array and nothing else. The caller puts the result. NULL, with
 * CAUSE_UNREADABLE, otherwise. */
struct json_object *document_parse_json(struct span text, struct error *err);

/* At most how much memory document_open would take for the body, without parsing it. */
size_t document_parsed_bytes(struct span body, enum body_format format);

/* Fails with CAUSE_UNREADABLE if that is above the limit. */
bool document_fits(struct span body, enum body_format format, size_t limit_bytes,
                   struct error *err);

/* Needs document_close whether it succeeds or fails with CAUSE_UNREADABLE. */
bool document_open(struct arena *arena, struct span body, enum body_format format,
                   struct batch batch, struct document *document, struct error *err);
void document_close(struct document *document);

/* The value at a JSON pointer from the item or, if the pointer starts with "..", from the body.
 * NULL for what is absent, null or an empty string. */
struct json_object *item_find(const struct item *item, const char *pointer);

/* A string's bytes, or any other value as it was written. Borrowed from the document. */
struct span value_text(struct json_object *value);

/* Whether the value is a string, a boolean, or a number that value_text gives exactly. Otherwise
 * fails with CAUSE_UNREADABLE and a phrase to put after the field's name. */
bool value_is_scalar(struct json_object *value, struct error *err);

/* The item's value at a pointer, if that is text, a number or a boolean; else NULL. Borrowed. */
const char *item_text(const struct item *item, const char *pointer);

#endif

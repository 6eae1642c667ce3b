#include "document/document.h"

#include "base/text.h"
#include "document/form.h"

#include <ctype.h>
#include <errno.h>
#include <json-c/json.h>
#include <limits.h>

bool setting_body_format(const struct settings_context *context, const char *value, void *target,
                         struct error *err) {
    (void)context;
    static const char *const names[] = {
        [BODY_JSON] = "json", [BODY_FORM] = "form", [BODY_EITHER] = "either"};
    size_t index;
    if (!settings_choose(value, names, COUNT(names), &index, err))
        return false;
    *(enum body_format *)target = (enum body_format)index;
    return true;
}

struct json_object *document_parse_json(struct span text, struct error *err) {
    if (text.size > INT_MAX) { /* json-c counts in int */
        error_set(err, CAUSE_UNREADABLE, "the body is too large to parse");
        return NULL;
    }
    struct json_tokener *parser = memory_must(json_tokener_new_ex(DOCUMENT_DEPTH));
    /* Not VALIDATE_UTF8: a stray byte in a buyer's name must not keep money from being booked. */
    json_tokener_set_flags(parser, JSON_TOKENER_STRICT);
    errno = 0;
    struct json_object *root = json_tokener_parse_ex(parser, text.data, (int)text.size);
    memory_check();
    size_t parsed = json_tokener_get_parse_end(parser);
    json_tokener_free(parser);
    if (parsed == text.size &&
        (json_object_is_type(root, json_type_object) || json_object_is_type(root, json_type_array)))
        return root;
    error_set(err, CAUSE_UNREADABLE, "the body is not JSON (at byte %zu of %zu)", parsed,
              text.size);
    json_object_put(root);
    return NULL;
}

static bool is_form(struct span body, enum body_format format) {
    if (format != BODY_EITHER)
        return format == BODY_FORM;
    body = text_trim(body);
    return body.size == 0 || *body.data != '{';
}

size_t document_parsed_bytes(struct span body, enum body_format format) {
    /* With json-c 0.16 and glibc, rounded up. It takes a key in single quotes too. */
    enum { OBJECT_BYTES = 900, ARRAY_BYTES = 400, VALUE_BYTES = 250 };
    size_t bytes = 3 * body.size;
    bool has_fields = is_form(body, format);
    char quote = '\0';
    for (size_t i = 0; i < body.size; i++) {
        char sign = body.data[i];
        if (has_fields)
            bytes += sign == '&' ? VALUE_BYTES : 0;
        else if (quote != '\0' && sign == '\\')
            i++;
        else if (quote != '\0' ? sign == quote : sign == '"' || sign == '\'')
            quote = (char)(quote != '\0' ? '\0' : sign);
        else if (quote == '\0')
            bytes += sign == '{'   ? OBJECT_BYTES + VALUE_BYTES
                     : sign == '[' ? ARRAY_BYTES + VALUE_BYTES
                     : sign == ',' ? VALUE_BYTES
                                   : 0;
    }
    return bytes;
}

bool document_fits(struct span body, enum body_format format, size_t limit_bytes,
                   struct error *err) {
    enum { MOST_PER_BYTE = 1200 };
    return body.size < limit_bytes / MOST_PER_BYTE ||
           document_parsed_bytes(body, format) <= limit_bytes ||
           FAIL(err, CAUSE_UNREADABLE, "the body has too many values to be parsed within %zu MiB",
                limit_bytes >> 20);
}

static struct json_object *find(struct json_object *from, const char *pointer) {
    struct json_object *value = NULL;
    errno = 0;
    if (from != NULL && json_pointer_get(from, pointer, &value) == 0)
        return value;
    memory_check();
    return NULL;
}

bool document_open(struct arena *arena, struct span body, enum body_format format,
                   struct batch batch, struct document *document, struct error *err) {
    enum { MEBIBYTE = 1 << 20 }; /* a larger max_body allows for as much more */
    size_t limit_bytes = DOCUMENT_BYTES * (1 + (body.size - (body.size > 0)) / MEBIBYTE);
    *document = (struct document){0};
    if (!document_fits(body, format, limit_bytes, err))
        return false;
    struct json_object *root =
        is_form(body, format) ? form_parse(body, err) : document_parse_json(body, err);
    *document = (struct document){.root = root};
    if (root == NULL)
        return false;
    if (batch.array == NULL) {
        *ARENA_PUSH(arena, *document) = (struct item){root, root};
        return true;
    }
    struct json_object *array = find(root, batch.array);
    if (!json_object_is_type(array, json_type_array))
        return FAIL(err, CAUSE_UNREADABLE, "the batch at %s/* is not an array", batch.array);
    size_t count = json_object_array_length(array);
    if (count > BATCH_ITEMS)
        return FAIL(err, CAUSE_UNREADABLE, "the batch has %zu items; the limit is %d", count,
                    BATCH_ITEMS);
    for (size_t i = 0; i < count; i++)
        *ARENA_PUSH(arena, *document) =
            (struct item){root, find(json_object_array_get_idx(array, i), batch.within)};
    return true;
}

void document_close(struct document *document) {
    json_object_put(document->root);
    *document = (struct document){0};
}

struct json_object *item_find(const struct item *item, const char *pointer) {
    const char *from_root = text_after(pointer, "..");
    struct json_object *value =
        from_root ? find(item->root, from_root) : find(item->object, pointer);
    bool empty =
        json_object_is_type(value, json_type_string) && json_object_get_string_len(value) == 0;
    return empty ? NULL : value;
}

struct span value_text(struct json_object *value) {
    if (json_object_is_type(value, json_type_string))
        return (struct span){json_object_get_string(value),
                             (size_t)json_object_get_string_len(value)};
    return span_of(value ? memory_must((void *)json_object_get_string(value)) : "");
}

bool value_is_scalar(struct json_object *value, struct error *err) {
    switch (json_object_get_type(value)) {
    case json_type_string:
    case json_type_boolean:
        return true;
    case json_type_int: /* json-c turns every longer integer into one of these two */
        return (json_object_get_uint64(value) != UINT64_MAX &&
                json_object_get_int64(value) != INT64_MIN) ||
               FAIL(err, CAUSE_UNREADABLE, "is an integer too long to be read exactly");
    case json_type_double: { /* NaN and Infinity get past the parser */
        struct span text = value_text(value);
        return isdigit((unsigned char)text.data[text.size - 1]) ||
               FAIL(err, CAUSE_UNREADABLE, "is not a number");
    }
    default:
        return FAIL(err, CAUSE_UNREADABLE, "is an object or an array, not a value");
    }
}

const char *item_text(const struct item *item, const char *pointer) {
    struct json_object *value = item_find(item, pointer);
    return value != NULL && value_is_scalar(value, &(struct error){0}) &&
                   text_is_utf8(value_text(value))
               ? value_text(value).data
               : NULL;
}

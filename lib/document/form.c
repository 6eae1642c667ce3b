#include "document/form.h"

#include "base/encoding.h"
#include "base/json.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <string.h>

/* Splits off what precedes the first `separator`, or everything. */
static struct span take_until(struct span *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->size);
    struct span head = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t used = head.size + (end != NULL);
    *rest = (struct span){rest->data + used, rest->size - used};
    return head;
}

static bool decode(struct span text, struct buffer *out) {
    out->size = 0;
    buffer_add(out, "", 0); /* ends what the last field left there */
    for (size_t i = 0; i < text.size; i++) {
        int byte = text.data[i] == '+' ? ' ' : (unsigned char)text.data[i];
        if (byte == '%') {
            if (text.size - i < 3)
                return false;
            int high = OPENSSL_hexchar2int((unsigned char)text.data[++i]);
            int low = OPENSSL_hexchar2int((unsigned char)text.data[++i]);
            if (high < 0 || low < 0)
                return false;
            byte = high * 16 + low;
        }
        buffer_add(out, &(unsigned char){(unsigned char)byte}, 1);
    }
    return true;
}

bool form_next(struct form_reader *reader) {
    struct span pair = {0};
    while (pair.size == 0 && reader->rest.size > 0)
        pair = take_until(&reader->rest, '&');
    if (pair.size == 0)
        return false;
    reader->is_broken = !decode(take_until(&pair, '='), &reader->name) ||
                        !decode(pair, &reader->value) || !text_is_utf8(buffer_span(&reader->name));
    return true;
}

void form_reader_free(struct form_reader *reader) {
    buffer_free(&reader->name);
    buffer_free(&reader->value);
}

const char *form_value(struct arena *arena, struct span form, const char *name) {
    struct form_reader reader = {.rest = form};
    const char *value = NULL;
    while (form_next(&reader))
        if (!reader.is_broken && strcmp(buffer_text(&reader.name), name) == 0)
            value = reader.value.size > 0 && text_is_utf8(buffer_span(&reader.value))
                        ? arena_text(arena, reader.value.data)
                        : NULL;
    form_reader_free(&reader);
    return value;
}

struct json_object *form_parse(struct span body, struct error *err) {
    struct json_object *object = memory_must(json_object_new_object());
    struct form_reader reader = {.rest = text_trim(body)};
    for (const char *at = reader.rest.data; form_next(&reader); at = reader.rest.data) {
        if (reader.is_broken) {
            error_set(err, CAUSE_UNREADABLE, "the form field at byte %td is badly encoded",
                      at - body.data);
            json_object_put(object);
            object = NULL;
            break;
        }
        json_add(object, buffer_text(&reader.name),
                 json_object_new_string_len(buffer_text(&reader.value), (int)reader.value.size));
    }
    form_reader_free(&reader);
    return object;
}

void form_write(struct json_object *object, struct buffer *out) {
    struct arena arena = {0};
    const char *separator = "";
    struct json_object_iter field;
    json_object_object_foreachC(object, field) {
        buffer_printf(out, "%s%s=%s", separator, percent_encode(&arena, field.key),
                      percent_encode(&arena, json_object_get_string(field.val)));
        separator = "&";
    }
    arena_free(&arena);
}

void form_add_escaped(struct buffer *out, struct span bytes) {
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        if (isalnum(byte) || byte == '-' || byte == '_' || byte == '.' || byte == ' ')
            buffer_add(out, byte == ' ' ? "+" : &bytes.data[i], 1);
        else
            buffer_add(out, (char[]){'%', digits[byte >> 4], digits[byte & 15]}, 3);
    }
}

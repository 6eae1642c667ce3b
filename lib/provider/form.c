#include "provider/form.h"

#include "base/encoding.h"
#include "base/json.h"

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

struct json_object *form_parse(struct span body, struct error *err) {
    struct json_object *object = memory_must(json_object_new_object());
    struct buffer name = {0}, value = {0};
    for (struct span rest = text_trim(body); rest.size > 0 && object != NULL;) {
        size_t at = (size_t)(rest.data - body.data);
        struct span pair = take_until(&rest, '&');
        if (decode(take_until(&pair, '='), &name) && decode(pair, &value) &&
            text_is_utf8(buffer_span(&name))) {
            json_add(object, buffer_text(&name),
                     json_object_new_string_len(buffer_text(&value), (int)value.size));
        } else {
            error_set(err, CAUSE_UNREADABLE, "the form field at byte %zu is badly encoded", at);
            json_object_put(object);
            object = NULL;
        }
    }
    buffer_free(&name);
    buffer_free(&value);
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

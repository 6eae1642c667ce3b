#include "signature/canonical.h"

#include "base/json.h"
#include "document/document.h"
#include "document/form.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SORTS = MODIFIER_SORTED | MODIFIER_SORTED_ANY_CASE };

static bool is_signature(const struct scheme *scheme, const char *name) {
    return scheme->field != NULL && strcmp(scheme->field + 1, name) == 0;
}

/* Forms */

struct pair {
    const char *name;
    struct span value;
};

static int by_name(const void *first, const void *second) {
    const struct pair *a = first, *b = second;
    size_t shared = a->value.size < b->value.size ? a->value.size : b->value.size;
    int order = strcmp(a->name, b->name);
    order = order ? order : memcmp(a->value.data, b->value.data, shared);
    return order ? order : (a->value.size > shared) - (b->value.size > shared);
}

static int by_name_in_any_case(const void *first, const void *second) {
    int order = strcasecmp(((const struct pair *)first)->name, ((const struct pair *)second)->name);
    return order ? order : by_name(first, second);
}

static void add_form_text(struct buffer *out, unsigned modifiers, struct span text) {
    if (modifiers & MODIFIER_ESCAPED)
        form_add_escaped(out, text);
    else
        buffer_add(out, text.data, text.size);
}

/* As PHP's stripslashes. The value is shortened in place. */
static void strip_slashes(struct buffer *value) {
    size_t kept = 0;
    for (size_t i = 0; i < value->size; i++)
        if (value->data[i] != '\\')
            value->data[kept++] = value->data[i];
        else if (++i < value->size)
            value->data[kept++] = (char)(value->data[i] == '0' ? '\0' : value->data[i]);
    value->size = kept;
}

struct span canonical_form_unslashed(struct arena *arena, struct span form) {
    struct buffer out = {0};
    for (size_t i = 0; i < form.size; i++)
        if (form.size - i >= 3 && strncasecmp(&form.data[i], "%5C", 3) == 0)
            i += 2;
        else if (form.data[i] != '\\')
            buffer_add(&out, &form.data[i], 1);
    return buffer_finish(arena, &out);
}

struct span canonical_form_end(const struct scheme *scheme, unsigned modifiers, struct span form) {
    if (modifiers & SORTS)
        return form;
    struct form_reader reader = {.rest = text_trim(form)};
    while (form_next(&reader))
        if (!reader.is_broken && is_signature(scheme, buffer_text(&reader.name))) {
            form.size = (size_t)(reader.rest.data - form.data);
            break;
        }
    form_reader_free(&reader);
    return form;
}

struct span canonical_form(struct arena *arena, const struct scheme *scheme, unsigned modifiers,
                           struct span form) {
    const struct form_layout *layout = &scheme->form;
    struct {
        struct pair *items;
        size_t count;
    } pairs = {0};
    struct form_reader reader = {.rest = text_trim(canonical_form_end(scheme, modifiers, form))};
    while (form_next(&reader)) {
        const char *name = buffer_text(&reader.name);
        if (modifiers & MODIFIER_UNSLASHED)
            strip_slashes(&reader.value);
        if (!is_signature(scheme, name) && form_layout_takes(layout, name))
            *ARENA_PUSH(arena, pairs) = (struct pair){arena_text(arena, name),
                                                      span_copy(arena, buffer_span(&reader.value))};
    }
    form_reader_free(&reader);
    if ((modifiers & SORTS) && pairs.count > 1)
        qsort(pairs.items, pairs.count, sizeof *pairs.items,
              modifiers & MODIFIER_SORTED ? by_name : by_name_in_any_case);

    struct buffer out = {0};
    for (size_t i = 0; i < pairs.count; i++) {
        const struct pair *pair = &pairs.items[i];
        if ((modifiers & SORTS) && i > 0 && by_name(pair - 1, pair) == 0)
            continue; /* a name's values are a set */
        buffer_add_text(&out, i > 0 && layout->join ? layout->join : "");
        add_form_text(&out, modifiers, span_of(pair->name));
        buffer_add_text(&out, layout->equals ? layout->equals : "");
        add_form_text(&out, modifiers, pair->value);
    }
    return buffer_finish(arena, &out);
}

/* JSON */

struct printer {
    struct buffer out;
    const struct scheme *scheme;
    bool as_php, sorts;
};

static void print_string(struct printer *printer, struct span text) {
    static const char plain[] = "\"\\\b\f\n\r\t/", letters[] = "\"\\bfnrt/";
    struct buffer *out = &printer->out;
    buffer_add_text(out, "\"");
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        const char *known = *at != '\0' ? strchr(plain, *at) : NULL;
        if (known != NULL && (*at != '/' || printer->as_php)) {
            buffer_add(out, (char[]){'\\', letters[known - plain]}, 2);
        } else if ((unsigned char)*at < ' ') {
            buffer_printf(out, "\\u%04x", *at);
        } else if (printer->as_php && end - at >= 3 &&
                   (memcmp(at, "\u2028", 3) == 0 || memcmp(at, "\u2029", 3) == 0)) {
            buffer_add_text(out, memcmp(at, "\u2028", 3) == 0 ? "\\u2028" : "\\u2029");
            at += 2;
        } else {
            buffer_add(out, at, 1);
        }
    }
    buffer_add_text(out, "\"");
}

/* The fewest digits that read back as `value`, which is above 0. It is 0.DIGITS times ten to the
 * power that is returned. */
static int shortest_digits(double value, char digits[32]) {
    for (int count = value < DBL_MIN ? 1 : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
        snprintf(digits, 32, "%.*e", count - 1, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    char *end = digits + strcspn(digits, "e");
    int point = (int)strtol(end + 1, NULL, 10) + 1;
    while (end[-1] == '0')
        end--;
    *end = '\0';
    if (digits[1] == '.')
        memmove(digits + 1, digits + 2, strlen(digits + 1));
    return point;
}

static void print_double(struct printer *printer, double value) {
    static const char zeros[] = "000000000000000000000";
    struct buffer *out = &printer->out;
    if (value == 0 || !isfinite(value)) {
        buffer_add_text(out, value != 0 ? "null" : printer->as_php && signbit(value) ? "-0" : "0");
        return;
    }
    char digits[32];
    int point = shortest_digits(value < 0 ? -value : value, digits), count = (int)strlen(digits);
    buffer_add_text(out, value < 0 ? "-" : "");
    if (printer->as_php ? point < -3 || point > 17 : point < -5 || point > 21) {
        const char *fraction = count > 1 ? digits + 1 : printer->as_php ? "0" : "";
        buffer_printf(out, "%c%s%se%+d", *digits, *fraction ? "." : "", fraction, point - 1);
    } else if (point <= 0) {
        buffer_printf(out, "0.%.*s%s", -point, zeros, digits);
    } else if (point < count) {
        buffer_printf(out, "%.*s.%s", point, digits, digits + point);
    } else {
        buffer_printf(out, "%s%.*s", digits, point - count, zeros);
    }
}

/* JavaScript lists the keys that could index an array first, by their value. */
static int64_t array_index(const char *key) {
    int64_t index;
    return text_to_count(span_of(key), &index) && index < UINT32_MAX && (*key != '0' || !key[1])
               ? index
               : INT64_MAX;
}

/* It sorts the others by UTF-16, where all beyond U+FFFF come before U+E000. */
static int utf16_rank(char byte) {
    return (unsigned char)byte + (byte == '\xee' || byte == '\xef' ? 0x10 : 0);
}

static int as_javascript_sorts(const void *first, const void *second) {
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;
    int64_t index_a = array_index(a), index_b = array_index(b);
    if (index_a != index_b)
        return index_a < index_b ? -1 : 1;
    while (*a != '\0' && *a == *b)
        a++, b++;
    return utf16_rank(*a) - utf16_rank(*b);
}

static void print_value(struct printer *printer, struct json_object *value, bool is_root);

static void print_object(struct printer *printer, struct json_object *object, bool is_root) {
    size_t count = 0;
    const char **keys =
        memory_must(calloc((size_t)json_object_object_length(object) + 1, sizeof *keys));
    struct json_object_iter member;
    json_object_object_foreachC(object, member) {
        if (!is_root || !is_signature(printer->scheme, member.key))
            keys[count++] = member.key;
    }
    if (printer->sorts)
        qsort((void *)keys, count, sizeof *keys, as_javascript_sorts);
    buffer_add_text(&printer->out, "{");
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&printer->out, i > 0 ? "," : "");
        print_string(printer, span_of(keys[i]));
        buffer_add_text(&printer->out, ":");
        print_value(printer, json_object_object_get(object, keys[i]), false);
    }
    buffer_add_text(&printer->out, "}");
    free((void *)keys);
}

/* It goes no deeper than DOCUMENT_DEPTH. */
static void print_value(struct printer *printer, struct json_object *value, bool is_root) {
    enum json_type type = json_object_get_type(value);
    if (type == json_type_object) {
        print_object(printer, value, is_root);
    } else if (type == json_type_array) {
        buffer_add_text(&printer->out, "[");
        for (size_t i = 0; i < json_object_array_length(value); i++) {
            buffer_add_text(&printer->out, i > 0 ? "," : "");
            print_value(printer, json_object_array_get_idx(value, i), false);
        }
        buffer_add_text(&printer->out, "]");
    } else if (type == json_type_string) {
        print_string(printer, value_text(value));
    } else if (type == json_type_int && printer->as_php) {
        buffer_printf(&printer->out, "%jd", (intmax_t)json_object_get_int64(value));
    } else if (type == json_type_int || type == json_type_double) {
        print_double(printer, json_object_get_double(value));
    } else {
        buffer_add_text(&printer->out, value == NULL                    ? "null"
                                       : json_object_get_boolean(value) ? "true"
                                                                        : "false");
    }
}

/* The size of the string, with its quotes, or of the number that starts there; else 1. */
static size_t token_size(const char *start, const char *end) {
    const char *at = start + 1;
    if (*start == '"') {
        while (at < end && *at != '"')
            at += *at == '\\' && at + 1 < end ? 2 : 1;
        at += at < end;
    } else if (isdigit((unsigned char)*start)) {
        while (at < end && *at != '\0' && strchr("0123456789.eE+-", *at) != NULL)
            at++;
    }
    return (size_t)(at - start);
}

static bool is_beyond_64_bits(struct span token) {
    static const char largest[] = "9223372036854775807";
    for (size_t i = 0; i < token.size; i++)
        if (!isdigit((unsigned char)token.data[i]))
            return false;
    return token.size > strlen(largest) ||
           (token.size == strlen(largest) && memcmp(token.data, largest, token.size) > 0);
}

struct span canonical_json_widened(struct arena *arena, struct span json) {
    struct buffer out = {0};
    const char *copied = json.data, *end = json.data + json.size;
    for (const char *at = json.data; at < end;) {
        struct span token = {at, token_size(at, end)};
        at += token.size;
        if (is_beyond_64_bits(token)) {
            buffer_add(&out, copied, (size_t)(at - copied));
            buffer_add_text(&out, ".0");
            copied = at;
        }
    }
    if (out.size == 0)
        return json;
    buffer_add(&out, copied, (size_t)(end - copied));
    return buffer_finish(arena, &out);
}

struct span canonical_json(struct arena *arena, const struct scheme *scheme, unsigned modifiers,
                           struct json_object *root) {
    struct printer printer = {
        .scheme = scheme, .as_php = modifiers & MODIFIER_PHP, .sorts = modifiers & MODIFIER_SORTED};
    print_value(&printer, root, true);
    return buffer_finish(arena, &printer.out);
}

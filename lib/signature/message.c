#include "signature/message.h"

#include "base/encoding.h"
#include "document/form.h"
#include "signature/canonical.h"

#include <ctype.h>
#include <string.h>

static int fold(char c) {
    return c == '_' ? '-' : tolower((unsigned char)c);
}

const char *headers_find(struct headers headers, const char *name) {
    for (size_t i = 0; i < headers.count; i++) {
        const char *a = headers.items[i].name, *b = name;
        while (*a != '\0' && fold(*a) == fold(*b))
            a++, b++;
        if (*a == '\0' && *b == '\0')
            return headers.items[i].value;
    }
    return NULL;
}

const char *url_query(struct arena *arena, const char *url) {
    const char *mark = url ? url + strcspn(url, "?#") : "";
    return *mark == '?' ? arena_copy(arena, mark + 1, strcspn(mark + 1, "#")) : NULL;
}

const char *url_with_query(struct arena *arena, const char *url, const char *query) {
    query = query ? query : "";
    return arena_printf(arena, "%.*s%s%s", (int)strcspn(url, "?#"), url, *query ? "?" : "", query);
}

/* With its port, the scheme's usual one if it states none; or without any. */
static const char *url_respelled(struct arena *arena, const char *url, bool with_port) {
    const char *slashes = strstr(url, "://"), *host = slashes ? slashes + 3 : url;
    const char *end = host + strcspn(host, "/?"), *digits = end;
    while (digits > host && isdigit((unsigned char)digits[-1]))
        digits--;
    bool has_port = digits > host && digits[-1] == ':';
    if (has_port == with_port)
        return url;
    const char *port = !with_port ? "" : text_after(url, "https:") ? ":443" : ":80";
    return arena_printf(arena, "%.*s%s%s", (int)((has_port ? digits - 1 : end) - url), url, port,
                        end);
}

static struct span escaped(struct arena *arena, struct span bytes) {
    struct buffer out = {0};
    form_add_escaped(&out, bytes);
    return buffer_finish(arena, &out);
}

static struct span or_empty(const char *text) {
    return span_of(text ? text : "");
}

static struct span plain_text(struct arena *arena, const struct scheme *scheme,
                              const struct signed_part *part, const struct signed_message *message,
                              struct stamp stamp) {
    switch (part->kind) {
    case PART_LITERAL:
        return span_of(part->text);
    case PART_BODY:
        return message->body;
    case PART_TIMESTAMP:
        return or_empty(stamp.timestamp);
    case PART_ID:
        return or_empty(stamp.id);
    case PART_SECRET:
        return stamp.secret;
    case PART_URL:
        return or_empty(message->url);
    case PART_REQUEST_URL:
        return span_of(url_with_query(arena, or_empty(message->url).data, message->query));
    case PART_HEADER:
        return or_empty(headers_find(message->headers, part->text));
    case PART_QUERY:
        return or_empty(form_value(arena, or_empty(message->query), part->text));
    case PART_FORM:
        return canonical_form(arena, scheme, part->modifiers, message->body);
    case PART_JSON:
        return canonical_json(arena, scheme, part->modifiers, message->item->root);
    default:
        return value_text(item_find(message->item, part->text));
    }
}

/* The other modifiers, and `escaped` for a form, say how the body is written out afresh. */
static struct span modified(struct arena *arena, const struct signed_part *part, struct span text) {
    unsigned modifiers = part->modifiers;
    if (modifiers & (MODIFIER_WITH_PORT | MODIFIER_WITHOUT_PORT))
        text = span_of(url_respelled(arena, text.data, modifiers & MODIFIER_WITH_PORT));
    if ((modifiers & MODIFIER_ESCAPED) && part->kind != PART_FORM)
        text = escaped(arena, text);
    if (modifiers & MODIFIER_LOWER)
        text.data = text_lowered(arena, text);
    if (modifiers & MODIFIER_CRC32)
        text = span_of(text_of_integer(arena, primitive_crc32(text)));
    if (modifiers & MODIFIER_BASE64)
        text = span_of(base64_encode(arena, text));
    return text;
}

struct pieces message_pieces(struct arena *arena, const struct scheme *scheme,
                             struct signed_text text, const struct signed_message *message,
                             struct stamp stamp) {
    struct pieces pieces = {arena_alloc(arena, text.count * sizeof *pieces.items), text.count};
    for (size_t i = 0; i < text.count; i++)
        pieces.items[i] = modified(arena, &text.items[i],
                                   plain_text(arena, scheme, &text.items[i], message, stamp));
    for (size_t i = 0; i < text.count; i++) {
        size_t group = pieces.items[i].size == 0 ? text.items[i].group : 0;
        for (size_t j = 0; group > 0 && j < text.count; j++)
            if (text.items[j].group == group)
                pieces.items[j].size = 0;
    }
    return pieces;
}

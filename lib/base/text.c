#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <openssl/asn1.h>
#include <openssl/err.h>
#include <string.h>

static const char no_break_space[] = "\xc2\xa0";

bool text_equal(const char *a, const char *b) {
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

const char *text_after(const char *text, const char *prefix) {
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

struct span text_trim(struct span text) {
    for (;;) {
        if (text.size > 0 && isspace((unsigned char)text.data[0]))
            text = (struct span){text.data + 1, text.size - 1};
        else if (text.size > 0 && isspace((unsigned char)text.data[text.size - 1]))
            text.size -= 1;
        else if (text.size > 1 && memcmp(text.data, no_break_space, 2) == 0)
            text = (struct span){text.data + 2, text.size - 2};
        else if (text.size > 1 && memcmp(text.data + text.size - 2, no_break_space, 2) == 0)
            text.size -= 2;
        else
            return text;
    }
}

char *text_trimmed(struct arena *arena, struct span text) {
    text = text_trim(text);
    return arena_copy(arena, text.data, text.size);
}

char *text_lowered(struct arena *arena, struct span text) {
    char *copy = arena_copy(arena, text.data, text.size);
    for (size_t i = 0; i < text.size; i++)
        copy[i] = (char)tolower((unsigned char)copy[i]);
    return copy;
}

struct words text_split(struct arena *arena, const char *text, const char *separators) {
    struct words words = {0};
    while (*text != '\0') {
        size_t size = strcspn(text, separators);
        struct span word = text_trim((struct span){text, size});
        if (word.size > 0)
            *ARENA_PUSH(arena, words) = arena_copy(arena, word.data, word.size);
        text += size + (text[size] != '\0');
    }
    return words;
}

bool words_contain(struct words words, const char *word) {
    for (size_t i = 0; i < words.count; i++)
        if (text_equal(words.items[i], word))
            return true;
    return false;
}

uint64_t text_hash(struct span text) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < text.size; i++)
        hash = (hash ^ (unsigned char)text.data[i]) * UINT64_C(0x100000001b3);
    return hash;
}

bool text_to_count(struct span text, int64_t *count) {
    if (text.size == 0 || text.size > 18)
        return false;
    int64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit((unsigned char)text.data[i]))
            return false;
        value = value * 10 + (text.data[i] - '0');
    }
    *count = value;
    return true;
}

bool text_is_utf8(struct span text) {
    if (text.size > INT_MAX || memchr(text.data, '\0', text.size) != NULL)
        return false;
    while (text.size > 1 && (unsigned char)*text.data < 0x80) /* OpenSSL is slow at these */
        text = (struct span){text.data + 1, text.size - 1};
    /* Given nowhere to copy to, this only validates. */
    if (ASN1_mbstring_copy(NULL, (const unsigned char *)text.data, (int)text.size, MBSTRING_UTF8,
                           B_ASN1_UTF8STRING) > 0)
        return true;
    ERR_clear_error(); /* libpq reads the same queue */
    return false;
}

static void add_escaped(struct buffer *out, const char *text, const char *also) {
    for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f) /* the second block of controls */
            buffer_printf(out, "\\x%02x", *++at);
        else if (*at < 0x20 || *at == 0x7f)
            buffer_printf(out, "\\x%02x", *at);
        else if (strchr(also, *at) != NULL)
            buffer_printf(out, "\\%c", *at);
        else
            buffer_add(out, at, 1);
    }
}

char *text_as_utf8(struct arena *arena, struct span bytes) {
    char *text = arena_copy(arena, bytes.data, bytes.size);
    for (size_t at = text_is_utf8(bytes) ? bytes.size : 0; at < bytes.size;) {
        unsigned char lead = (unsigned char)text[at];
        size_t size = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
        if (lead != 0 && (size == 1 || (size <= bytes.size - at &&
                                        text_is_utf8((struct span){text + at, size}))))
            at += size;
        else
            text[at++] = '?';
    }
    return text;
}

void text_add_printable(struct buffer *out, const char *text) {
    add_escaped(out, text, "");
}

void text_add_quoted(struct buffer *out, const char *text) {
    const char *at = text;
    while (isalnum((unsigned char)*at) || (*at != '\0' && strchr("_-.:/", *at) != NULL))
        at++;
    if (*at == '\0' && at != text) {
        buffer_add_text(out, text);
        return;
    }
    buffer_add_text(out, "\"");
    add_escaped(out, text, "\"\\");
    buffer_add_text(out, "\"");
}

const char *text_of_integer(struct arena *arena, int64_t value) {
    return arena_printf(arena, "%jd", (intmax_t)value);
}

size_t text_bom_size(const char *text) {
    static const char mark[] = "\xef\xbb\xbf";
    return text_after(text, mark) != NULL ? strlen(mark) : 0;
}

#include "report/typed.h"

#include <ctype.h>

const char *typed_line(struct arena *arena, struct span text) {
    char *line = text_as_utf8(arena, text);
    for (char *at = line; *at != '\0'; at++)
        *at = (char)(iscntrl((unsigned char)*at) ? ' ' : *at);
    return text_trimmed(arena, span_of(line));
}

/* Ranges of characters that differ only in their last byte. */
static const struct lookalike {
    const char *first, *last, *plain;
} lookalikes[] = {
    {"\xc2\xa0", "\xc2\xa0", " "},          /* no-break space */
    {"\xc2\xad", "\xc2\xad", ""},           /* soft hyphen */
    {"\xe2\x80\x80", "\xe2\x80\x8a", " "},  /* spaces of other widths */
    {"\xe2\x80\x8b", "\xe2\x80\x8f", ""},   /* those of no width, and marks of direction */
    {"\xe2\x80\x90", "\xe2\x80\x95", "-"},  /* hyphens and dashes */
    {"\xe2\x80\x98", "\xe2\x80\x9b", "'"},  /* curly quotes */
    {"\xe2\x80\x9c", "\xe2\x80\x9f", "\""}, /* and double ones */
    {"\xe2\x80\xa8", "\xe2\x80\xae", ""},   /* separators, and embeddings of direction */
    {"\xe2\x80\xaf", "\xe2\x80\xaf", " "},  /* narrow no-break space */
    {"\xe2\x81\xa0", "\xe2\x81\xaf", ""},   /* the word joiner, and isolates of direction */
    {"\xef\xbb\xbf", "\xef\xbb\xbf", ""},   /* byte-order mark */
};

static const struct lookalike *lookalike_at(const char *at) {
    for (const struct lookalike *row = lookalikes; row < lookalikes + COUNT(lookalikes); row++)
        if (strncmp(at, row->first, strlen(row->first)) >= 0 &&
            strncmp(at, row->last, strlen(row->last)) <= 0)
            return row;
    return NULL;
}

const char *typed_plain(struct arena *arena, const char *text) {
    struct buffer plain = {0};
    for (const char *at = typed_line(arena, span_of(text)); *at != '\0';) {
        const struct lookalike *row = lookalike_at(at);
        buffer_add(&plain, row ? row->plain : at, row ? strlen(row->plain) : 1);
        at += row ? strlen(row->first) : 1;
    }
    return text_trimmed(arena, buffer_finish(arena, &plain));
}

/* The one word that has a digit or a #. A number that other words follow is rather an amount. */
static const char *word_with_id(struct arena *arena, const char *text) {
    struct words words = text_split(arena, text, " ");
    const char *found = NULL;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (strpbrk(word, "#0123456789") == NULL || text_equal(word, "#"))
            continue;
        if (found != NULL || (i + 1 < words.count && word[strspn(word, "0123456789.,")] == '\0'))
            return text;
        found = word;
    }
    return found ? found : text;
}

static const char *without_punctuation(struct arena *arena, const char *text) {
    text += strspn(text, "\"'([<` ");
    size_t size = strlen(text);
    while (size > 0 && strchr("\"')]>` .,;:!?", text[size - 1]) != NULL)
        size--;
    return arena_copy(arena, text, size);
}

struct words typed_ids(struct arena *arena, const char *text) {
    const char *plain = typed_plain(arena, text),
               *word = without_punctuation(arena, word_with_id(arena, plain)),
               *hash = strrchr(word, '#');
    const char *spellings[] = {text, plain, word, hash ? hash + 1 : word};
    struct words ids = {0};
    for (size_t i = 0; i < COUNT(spellings); i++)
        if (i == 0 || (*spellings[i] != '\0' && !words_contain(ids, spellings[i])))
            *ARENA_PUSH(arena, ids) = spellings[i];
    return ids;
}

/* Small operations on text. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct words {
    const char **items;
    size_t count;
};

/* Equal, where NULL equals only NULL. */
bool text_equal(const char *a, const char *b);

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* Without white space at either end, the no-break space that comes with pasted text included. */
struct span text_trim(struct span text);
/* The same as a copy in the arena. */
char *text_trimmed(struct arena *arena, struct span text);

/* A copy in the arena, with its ASCII letters in lower case. */
char *text_lowered(struct arena *arena, struct span text);

/* The size of the byte-order mark that `text` starts with, or 0. */
size_t text_bom_size(const char *text);
/* The trimmed, non-empty pieces between any of the `separators`. */
struct words text_split(struct arena *arena, const char *text, const char *separators);

bool words_contain(struct words words, const char *word);

/* FNV-1a. Not for text that an adversary may make collide. */
uint64_t text_hash(struct span text);

/* Digits only, up to 18 of them. */
bool text_to_count(struct span text, int64_t *count);

/* In the arena; for the parameter of a query, say. */
const char *text_of_integer(struct arena *arena, int64_t value);

/* Valid UTF-8 without a NUL: what PostgreSQL takes as text. */
bool text_is_utf8(struct span text);

/* A copy that is such text: a question mark stands for each byte that is not. */
char *text_as_utf8(struct arena *arena, struct span bytes);

/* Appends untrusted text for a log or a terminal: control characters become \xNN. */
void text_add_printable(struct buffer *out, const char *text);

/* Appends untrusted text as one value of a log line: in quotes, unless it is a plain word. */
void text_add_quoted(struct buffer *out, const char *text);

#endif

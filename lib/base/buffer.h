/* Bytes: borrowed as a span, or owned and growing as a buffer. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/memory.h"

struct span {
    const char *data; /* may hold NULs, and need not end in one */
    size_t size;
};

struct span span_of(const char *text);
/* A copy in the arena, which a NUL follows. */
struct span span_copy(struct arena *arena, struct span bytes);

/* Starts as {0}. Once anything was added, a NUL follows the data. */
struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

/* Returns room for `size` bytes past the end; buffer_extend then counts those that were filled. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_extend(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);

/* Both borrow until the next change, and give "" for an empty buffer. */
struct span buffer_span(const struct buffer *buffer);
const char *buffer_text(const struct buffer *buffer);

/* Leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);
/* Likewise, and returns what it held, as span_copy does. */
struct span buffer_finish(struct arena *arena, struct buffer *buffer);

#endif

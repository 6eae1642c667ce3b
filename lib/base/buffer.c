#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct span span_of(const char *text) {
    return (struct span){text, strlen(text)};
}

struct span span_copy(struct arena *arena, struct span bytes) {
    return (struct span){arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

char *buffer_reserve(struct buffer *buffer, size_t size) {
    size_t needed = buffer->size + size + 1;
    if (buffer->data == NULL || needed > buffer->capacity) {
        buffer->capacity = needed + needed / 2 + 128;
        buffer->data = memory_must(realloc(buffer->data, buffer->capacity));
    }
    return buffer->data + buffer->size;
}

void buffer_extend(struct buffer *buffer, size_t size) {
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t size) {
    char *room = buffer_reserve(buffer, size);
    if (size > 0)
        memcpy(room, data, size);
    buffer_extend(buffer, size);
}

void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    va_start(args, format);
    vsnprintf(buffer_reserve(buffer, size), size + 1, format, args);
    va_end(args);
    buffer_extend(buffer, size);
}

struct span buffer_span(const struct buffer *buffer) {
    return (struct span){buffer_text(buffer), buffer->size};
}

const char *buffer_text(const struct buffer *buffer) {
    return buffer->size > 0 ? buffer->data : "";
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

struct span buffer_finish(struct arena *arena, struct buffer *buffer) {
    struct span copy = span_copy(arena, buffer_span(buffer));
    buffer_free(buffer);
    return copy;
}

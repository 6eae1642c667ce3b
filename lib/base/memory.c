#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

void *memory_must(void *allocated) {
    if (allocated == NULL) {
        fputs("paidonce: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

void memory_check(void) {
    if (errno == ENOMEM)
        memory_must(NULL);
}

void memory_keep_private(void) {
    prctl(PR_SET_DUMPABLE, 0);
}

void *arena_alloc(struct arena *arena, size_t size) {
    struct arena_block *block = memory_must(calloc(1, sizeof *block + size));
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size) {
    if (count == 0)
        return arena_alloc(arena, item_size);
    if ((count & (count - 1)) != 0) /* the capacity is the next power of two */
        return items;
    return memcpy(arena_alloc(arena, 2 * count * item_size), items, count * item_size);
}

char *arena_copy(struct arena *arena, const char *data, size_t size) {
    char *copy = arena_alloc(arena, size + 1);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *arena_text(struct arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_alloc(arena, size);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void arena_free(struct arena *arena) {
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

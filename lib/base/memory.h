/* Allocation that does not fail. Out of memory, a process aborts: nothing is acknowledged before
 * its commit, so that is as safe as any other crash, and no caller needs a path for it. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns what an allocator returned, and aborts if that is NULL. */
__attribute__((returns_nonnull)) void *memory_must(void *allocated);

/* Aborts if errno is ENOMEM: for after a library call that would pass that off as bad input. */
void memory_check(void);

/* Has the kernel write no core file of this process and its forks, whose memory holds secrets and
 * buyers' data. Every program starts with this. A handler that it runs is not affected. */
void memory_keep_private(void);

/* Owns many allocations that end together: a configuration's, a request's. Starts as {0}. */
struct arena {
    struct arena_block *blocks;
};

/* Zeroed memory that lives until arena_free. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);

/* Returns an array with room for one more zeroed element after the `count` in `items`, which must
 * have come from this function. Elements may move. */
__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, void *items, size_t count,
                                                  size_t item_size);

/* Appends a zeroed element to list.items, counts it in list.count, and gives its address. */
#define ARENA_PUSH(arena, list)                                                                    \
    ((list).items = arena_grow(arena, (list).items, (list).count, sizeof *(list).items),           \
     &(list).items[(list).count++])

/* Puts `item` at `place`, which is at most list.count, and moves the later ones up. */
#define ARENA_INSERT(arena, list, place, item)                                                     \
    ((void)ARENA_PUSH(arena, list),                                                                \
     memmove(&(list).items[(place) + 1], &(list).items[place],                                     \
             ((list).count - 1 - (place)) * sizeof *(list).items),                                 \
     (list).items[place] = (item))

#define LIST_REMOVE(list, place)                                                                   \
    memmove(&(list).items[place], &(list).items[(place) + 1],                                      \
            (--(list).count - (place)) * sizeof *(list).items)

/* Copies that end in a NUL. */
char *arena_copy(struct arena *arena, const char *data, size_t size);
char *arena_text(struct arena *arena, const char *text);
__attribute__((format(printf, 2, 3))) char *arena_printf(struct arena *arena, const char *format,
                                                         ...);

/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#endif

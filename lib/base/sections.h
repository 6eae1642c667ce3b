/* Lists of what named sections describe, where a file may build on another file's. Each item starts
 * with the `const struct ini_section *` that it was read from. */
#ifndef BASE_SECTIONS_H
#define BASE_SECTIONS_H

#include "base/ini_file.h"

/* A section takes the place of the inherited one of its name. One with a new name goes: */
enum new_section { AFTER_INHERITED, BEFORE_INHERITED };

/* The place of the item of that name, which may be NULL; else list.count. */
#define SECTIONS_FIND(list, name)                                                                  \
    sections_find((list).items, (list).count, sizeof *(list).items, name)

/* The item for this section: the inherited one as it is, or else a new one, zeroed. */
#define SECTIONS_CLAIM(arena, list, section, where)                                                \
    ((list).items = arena_grow(arena, (list).items, (list).count, sizeof *(list).items),           \
     &(list).items[sections_claim((list).items, &(list).count, sizeof *(list).items, section,      \
                                  where)])

size_t sections_find(const void *items, size_t count, size_t item_size, const char *name);
size_t sections_claim(void *items, size_t *count, size_t item_size,
                      const struct ini_section *section, enum new_section where);

#endif

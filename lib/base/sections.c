#include "base/sections.h"

#include "base/text.h"

#include <string.h>

static const struct ini_section *section_at(const void *items, size_t place, size_t item_size) {
    return *(const struct ini_section *const *)(const void *)((const char *)items +
                                                              place * item_size);
}

size_t sections_find(const void *items, size_t count, size_t item_size, const char *name) {
    size_t place = 0;
    while (place < count && !text_equal(section_at(items, place, item_size)->name, name))
        place++;
    return place;
}

size_t sections_claim(void *items, size_t *count, size_t item_size,
                      const struct ini_section *section, enum new_section where) {
    size_t place = sections_find(items, *count, item_size, section->name);
    if (place < *count)
        return place;
    if (where == BEFORE_INHERITED)
        for (place = 0;
             place < *count && section_at(items, place, item_size)->path == section->path;)
            place++;
    char *item = (char *)items + place * item_size;
    memmove(item + item_size, item, ((*count)++ - place) * item_size);
    memset(item, 0, item_size);
    *(const struct ini_section **)(void *)item = section;
    return place;
}

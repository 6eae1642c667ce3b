/* Notices when any of a set of files is edited, replaced, made or removed. */
#ifndef CONFIG_WATCH_H
#define CONFIG_WATCH_H

#include "base/memory.h"

#include <stdbool.h>
#include <sys/stat.h>

/* Starts as {0}. */
struct watch {
    struct arena arena;
    struct watched {
        const char *path;
        struct stat seen; /* zeroed if it was absent */
    } * items;
    size_t count;
};

/* Call it before reading the file, so that no change slips between the two. Takes a struct watch;
 * its type suits settings_context.will_read. */
void watch_add(void *watch, const char *path);

bool watch_changed(const struct watch *watch);
void watch_free(struct watch *watch);

#endif

/* Files that the build compiles in (see lib/base/embed.sh). */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

#include <stddef.h>

/* A group of them is an array, sorted by path, that ends in an entry without a name. */
struct embedded_file {
    const char *name; /* without folder and suffix */
    const char *text; /* ends in a NUL */
    size_t size;
};

/* The file of that name in the group, or NULL. */
const struct embedded_file *embedded_find(const struct embedded_file *files, const char *name);

#endif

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

#endif

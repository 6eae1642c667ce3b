/* A line on stderr that shows how far long work has got, if stderr is a terminal. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdint.h>

/* Call it as often as you like. A `total` of 0 is unknown. */
void progress_show(const char *what, int64_t done, int64_t total);
/* Before any other output, and at the end. */
void progress_clear(void);

#endif

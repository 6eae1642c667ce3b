#include "base/progress.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { INTERVAL_MS = 200 };

static int64_t next_ms;
static bool showing;

void progress_show(const char *what, int64_t done, int64_t total) {
    if (clock_ms() < next_ms)
        return;
    bool first = next_ms == 0; /* quick work shows nothing */
    next_ms = clock_ms() + INTERVAL_MS;
    if (first || !isatty(STDERR_FILENO))
        return;
    fprintf(stderr, "\r\033[K%s: %" PRId64, what, done);
    if (total > 0)
        fprintf(stderr, " of %" PRId64, total);
    showing = true;
}

void progress_clear(void) {
    if (showing)
        fputs("\r\033[K", stderr);
    showing = false;
}

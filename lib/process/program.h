/* Runs another program to its end: without a shell, in a process group of its own, and for a
 * limited time. The limit holds even if this process is killed or stopped meanwhile. */
#ifndef PROCESS_PROGRAM_H
#define PROCESS_PROGRAM_H

#include "base/buffer.h"
#include "base/error.h"

#include <stdint.h>

struct program {
    const char *const *argv;        /* an absolute path first, NULL last */
    const char *const *environment; /* all of it, likewise ending in NULL */
    struct span input;
    int64_t timeout_ms;
    size_t tail_bytes; /* how much of its output to keep */
};

struct program_result {
    enum { PROGRAM_EXITED, PROGRAM_SIGNALLED, PROGRAM_TIMED_OUT } end;
    int code;           /* the exit status, which is 127 if it could not be run; or the signal */
    struct buffer tail; /* of stdout and stderr together */
};

/* False only if no process could be started. The caller frees result->tail either way. */
bool program_run(const struct program *program, struct program_result *result, struct error *err);

#endif

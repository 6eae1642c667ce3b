/* What a sender is told of a failure (RFC 9457): vaguely, since anyone can ask. */
#ifndef HTTP_PROBLEM_H
#define HTTP_PROBLEM_H

#include "base/buffer.h"
#include "base/error.h"

struct problem {
    enum cause cause;
    int status;
    const char *title;
    const char *reason; /* what it is logged and counted as */
    const char *detail; /* NULL: the error's own text, for a caller that has shown its token */
    const char *headers;
};

/* Whatever is not the sender's fault is a 503, so that the sender tries again. */
const struct problem *problem_of(enum cause cause);

/* Appends the whole answer. `more_members` is JSON that starts with a comma, or "". */
void problem_write(const struct problem *problem, const struct error *err, const char *more_members,
                   struct buffer *out);

#endif

/* One request and its answer, the same under FastCGI and plain CGI. */
#ifndef HTTP_EXCHANGE_H
#define HTTP_EXCHANGE_H

#include "base/buffer.h"
#include "base/error.h"
#include "signature/signature.h"

#include <fcgiapp.h>

struct exchange {
    char **variables;      /* NAME=value, ending in NULL */
    FCGX_Request *fastcgi; /* NULL under plain CGI */
    int64_t began_us;
    bool queued;   /* it was already waiting when the worker turned to it, for who knows how long */
    bool read_all; /* of its body */
};

/* A CGI variable, or NULL. */
const char *exchange_variable(const struct exchange *exchange, const char *name);

/* The request's headers, named as CGI spells them but without HTTP_. */
struct headers exchange_headers(const struct exchange *exchange, struct arena *arena);

/* Reads the body to its end, within BODY_DEADLINE_MS. Fails with CAUSE_TOO_LARGE, CAUSE_TOO_SLOW or
 * CAUSE_INCOMPLETE. Call it before any answer: some servers lose the answer otherwise. */
enum { BODY_DEADLINE_MS = 2000 };
bool exchange_read_body(struct exchange *exchange, size_t limit_bytes, struct buffer *body,
                        struct error *err);

/* The same with another deadline, for an upload. */
bool exchange_read_body_within(struct exchange *exchange, size_t limit_bytes, int deadline_ms,
                               struct buffer *body, struct error *err);

/* Sends part of the answer, which starts with a Status header. False if the server has gone. */
bool exchange_write(struct exchange *exchange, struct span bytes);

/* Writes a line, with its newline, to the web server's error log. */
void exchange_log(struct exchange *exchange, struct span line);

/* Likewise for a line that is no error. Apache and nginx would log it as one, so there it goes to
 * a FastCGI worker's own standard error, and under plain CGI nowhere. */
void exchange_log_routine(struct exchange *exchange, struct span line);

#endif

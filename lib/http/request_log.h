/* The responder's log: a line of key=value pairs per delivery, never with a secret or body text. */
#ifndef HTTP_REQUEST_LOG_H
#define HTTP_REQUEST_LOG_H

#include "config/config.h"
#include "http/exchange.h"

struct request_log_line {
    const char *source, *event_id, *event_type, *decision, *cause; /* each left out if NULL */
    int status;                                                    /* left out if 0 */
};

/* Writes to the configured log, or else the web server's. `config` may be NULL. */
void request_log_write(const struct config *config, struct exchange *exchange,
                       struct request_log_line line);

#endif

/* Answers webhooks and the health check. */
#ifndef HTTP_RESPONDER_H
#define HTTP_RESPONDER_H

#include "http/site.h"

struct responder {
    struct site site;
    int64_t patience_ms; /* for a queued request after a timeout; 0 while the database answers */
};

/* For server_run, with a struct responder. Always answers with an explicit status. */
void responder_answer(void *responder, struct exchange *exchange);

#endif

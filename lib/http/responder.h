/* Answers webhooks and the health check. */
#ifndef HTTP_RESPONDER_H
#define HTTP_RESPONDER_H

#include "http/db_deadline.h"
#include "http/site.h"

struct responder {
    struct site site;
    struct db_deadline deadline;
};

/* For server_run, with a struct responder. Always answers with an explicit status. */
void responder_answer(void *user, struct exchange *exchange);

#endif

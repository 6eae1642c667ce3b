/* Runs a program as a FastCGI worker or as plain CGI, whichever way it was started. */
#ifndef HTTP_SERVER_H
#define HTTP_SERVER_H

#include "http/exchange.h"

enum server_kind {
    SERVER_CGI, /* a web server started it for one request; argv may be the sender's: ignore it */
    SERVER_FASTCGI, /* descriptor 0 is a listening socket */
    SERVER_NONE,    /* a shell or cron started it */
};

enum server_kind server_kind(void);

/* Calls `answer` for the one request, or for each until SIGTERM, which lets a request finish. */
void server_run(void (*answer)(void *user, struct exchange *exchange), void *user);

#endif

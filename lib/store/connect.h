/* Non-blocking connections to PostgreSQL. For lib/store only. */
#ifndef STORE_CONNECT_H
#define STORE_CONNECT_H

#include "base/error.h"
#include "base/text.h"

#include <libpq-fe.h>

enum { ADDRESS_HOST, ADDRESS_HOSTADDR, ADDRESS_PORT, ADDRESS_LISTS };

/* A url, and where it names several servers, which to try first. */
struct servers {
    const char *url;
    const char *database; /* its name; "" if the url has none */
    size_t count, first;
    struct words lists[ADDRESS_LISTS];
    bool is_misread; /* a part of the password may have been taken for the host or the like */
};

/* False if libpq cannot parse the url. Its own message is withheld, as it may quote the password.
 */
bool servers_parse(struct arena *arena, const char *url, struct servers *servers);

/* A connection to a server that takes writes, for PQfinish; or NULL with `err` set. */
PGconn *servers_connect(struct servers *servers, int64_t deadline_ms, struct error *err);

/* Waits until the connection's socket is ready for `events`. False at the deadline. */
bool connection_wait(PGconn *connection, short events, int64_t deadline_ms);

/* Sets CAUSE_DB_DOWN with libpq's message, on one line. */
void connection_error(PGconn *connection, struct error *err);

#endif

/* Listening sockets, for other programs to accept on. */
#ifndef PROCESS_LISTENER_H
#define PROCESS_LISTENER_H

#include "base/error.h"
#include "base/memory.h"

/* Each returns the socket, or -1. */

/* `address` is HOST:PORT, with an IPv6 host in brackets. A malformed one is CAUSE_USAGE. */
int listener_on_port(struct arena *arena, const char *address, struct error *err);
int listener_at_path(const char *path, struct error *err);

#endif

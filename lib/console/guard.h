/* Whom the console answers. Each function returns why not, or NULL. */
#ifndef CONSOLE_GUARD_H
#define CONSOLE_GUARD_H

#include "http/exchange.h"

/* Someone is logged in, over TLS or from this machine. */
const char *guard_login(const struct exchange *exchange);

/* The browser does not say that another site made it send this. */
const char *guard_origin(const struct exchange *exchange);

#endif

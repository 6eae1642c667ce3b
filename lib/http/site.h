/* The configuration and database of a program that serves requests, kept up to date with the files.
 */
#ifndef HTTP_SITE_H
#define HTTP_SITE_H

#include "config/config.h"
#include "http/exchange.h"
#include "store/db.h"

/* Set the first three, and zero the rest. */
struct site {
    const char *program; /* argv[0] */
    const char *given;   /* by --config, or NULL */
    enum config_use use;

    struct config *config; /* the last good one, or NULL */
    struct db *db;
    struct watch refused; /* the files of a configuration that was no good, until one changes */
    struct error refusal;
    char *checked_root; /* a DOCUMENT_ROOT that `config` is known to lie outside */
};

/* Loads the configuration if there is none, or if one of its files has changed. A bad one leaves
 * the last good one in place, and fails once, or for as long as there is no other. `exchange` may
 * be NULL; a web server can set PAIDONCE_CONFIG in it. */
bool site_refresh(struct site *site, const struct exchange *exchange, struct error *err);

/* Whether there is a configuration, and it lies outside this request's document root. */
bool site_usable(struct site *site, const struct exchange *exchange, struct error *err);

void site_close(struct site *site);

#endif

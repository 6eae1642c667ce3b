/* The configuration: read, checked as a whole, and immutable from then on. */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include "config/alerts.h"
#include "config/books.h"
#include "config/console.h"
#include "config/database.h"
#include "config/handler.h"
#include "config/orders.h"
#include "config/source.h"
#include "config/watch.h"

enum { CONFIG_MAX_BODY_BYTES = 64 * 1024 * 1024 };

/* What `log = stderr` is stored as. */
#define CONFIG_LOG_STDERR "/dev/stderr"

struct threshold {
    const char *amount;
    char currency[CURRENCY_SIZE];
};

struct config {
    struct arena arena; /* owns everything below */
    const char *path;   /* absolute */
    struct watch watch; /* every file that was read */

    struct database_config database;
    struct orders_config orders;
    struct outbox_config outbox;
    struct alerts_config alerts;
    struct retention_config retention;
    struct console_config console;
    struct books_config books;

    struct thresholds {
        struct threshold *items;
        size_t count;
    } low_balances;

    struct http_config {
        int64_t max_body_bytes;
        const char *log; /* a file; NULL for the web server's error log */
    } http;

    struct words api_tokens; /* none: the order routes are off */

    struct spool_config {
        const char *dir;
        int64_t max_bytes;
        /* Tells this installation's files from a neighbour's: its mode, a dash, and a hash of the
         * names of its database and schema. db_open_configured sets it. */
        const char *tag;
    } spool;

    struct {
        struct source *items;
        size_t count;
    } sources;

    struct {
        struct handler *items;
        size_t count;
    } handlers;
};

enum config_use {
    CONFIG_WITH_SECRETS,
    CONFIG_WITH_ANY_SECRETS, /* for what books nothing: also test keys in live mode */
    CONFIG_WITHOUT_SECRETS,  /* for what only reads: secrets are neither required nor loaded */
};

/* Returns a configuration for config_free, or NULL with CAUSE_CONFIG. If `tried` is not NULL, a
 * failure moves into it the files that were read, for watch_free: a mended one is worth a retry. */
struct config *config_load(const char *path, enum config_use use, struct watch *tried,
                           struct error *err);
void config_free(struct config *config);
/* Frees one that proved no good after all, and fills `tried` likewise. */
void config_reject(struct config *config, struct watch *tried);

/* NULL if there is none. */
const struct source *config_source(const struct config *config, const char *name);
const struct source *config_source_of_scope(const struct config *config, const char *scope);
const struct source *config_shop(const struct config *config); /* the source that is a shop */

/* Whether any handler takes the topic. */
bool config_handles(const struct config *config, const char *topic);

/* How that source's bodies are read in this installation. */
struct reading config_reading(const struct config *config, const struct source *source);

#endif

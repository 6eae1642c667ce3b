/* The [handler NAME] sections, and the [outbox] section that governs them all. */
#ifndef CONFIG_HANDLER_H
#define CONFIG_HANDLER_H

#include "config/topic.h"
#include "signature/keys.h"

enum { HANDLER_MAX_TIMEOUT_S = 24 * 3600, OUTBOX_MAX_CONCURRENCY = 256 };

/* Where `paidonce mail`, the handler that ships with paidonce, looks for it. */
#define HANDLER_SENDMAIL "/usr/sbin/sendmail"

enum handler_kind { HANDLER_EXEC, HANDLER_URL, HANDLER_SQL };

struct handler {
    const struct ini_section *section;
    const char *name;
    struct words topics; /* patterns */
    enum handler_kind kind;
    struct words argv;      /* exec: followed by a NULL that is not counted */
    struct words variables; /* exec: of the poller's environment, to pass on */
    const char *url;
    struct words secrets;
    struct keys keys;     /* url: as Standard Webhooks takes them */
    const char *function; /* sql: a name, as written */
    int64_t timeout_s;
    int64_t concurrency; /* 0: it shares that of [outbox] */
};

bool handler_read(const struct settings_context *context, const struct ini_section *section,
                  struct handler *handler, struct error *err);

bool handler_takes(const struct handler *handler, const char *topic);

struct outbox_config {
    int64_t concurrency, max_attempts;
};

extern const struct outbox_config outbox_defaults;
extern const struct setting outbox_settings[];

#endif

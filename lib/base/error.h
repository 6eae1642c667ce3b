/* Library code reports a failure as a cause and a sentence. It neither logs nor exits. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

enum cause {
    CAUSE_NONE,
    CAUSE_USAGE,     /* the command line is wrong */
    CAUSE_CONFIG,    /* the configuration or a provider file is wrong */
    CAUSE_INPUT,     /* a file or a value that the operator gave cannot be used */
    CAUSE_NOT_FOUND, /* no such file, source, order or job */
    CAUSE_SYSTEM,    /* a system call failed */
    CAUSE_NETWORK,   /* an outgoing call got no usable answer */

    CAUSE_METHOD,
    CAUSE_NO_PAGE, /* a browser or a crawler asks for something that is no source */
    CAUSE_TOO_LARGE,
    CAUSE_TOO_SLOW,
    CAUSE_INCOMPLETE,
    CAUSE_NO_SIGNATURE,
    CAUSE_BAD_SIGNATURE,
    CAUSE_STALE,
    CAUSE_UNREADABLE, /* signed, but not what the provider's rules expect */
    CAUSE_BAD_NOTICE, /* it names nothing that could be fetched */
    CAUSE_NOTICES_FULL,

    CAUSE_BAD_TOKEN, /* these are of the routes that take the [api] token */
    CAUSE_BAD_ORDER,
    CAUSE_NO_ORDER,
    CAUSE_ORDER_PAID,
    CAUSE_ORDERS_READ_ONLY,
    CAUSE_BAD_QUESTION, /* about an account or a subscriber */
    CAUSE_NOT_COVERED,

    CAUSE_DB_DOWN,     /* no connection, or it broke: a statement under way may have committed */
    CAUSE_DB_TIMEOUT,  /* no answer in time: likewise */
    CAUSE_DB_CONFLICT, /* lost a race and was rolled back: worth trying again at once */
    CAUSE_DB_SCHEMA,   /* not installed, too old, or in the other mode */
    CAUSE_DB_REFUSED,  /* any other error from PostgreSQL */
};

struct error {
    enum cause cause; /* for code to branch on */
    char detail[640]; /* for the operator; never a secret or payload text */
};

__attribute__((format(printf, 3, 4))) void error_set(struct error *err, enum cause cause,
                                                     const char *format, ...);

/* Puts "context: " before the detail and keeps the cause. */
__attribute__((format(printf, 2, 3))) void error_wrap(struct error *err, const char *format, ...);

/* Whether the database cannot be used at all, so that the next statement would fail likewise. */
bool error_is_outage(const struct error *err);

/* For `return FAIL(...)`. A macro, so that analysers can see that it is always false. */
#define FAIL(err, ...) (error_set(err, __VA_ARGS__), false)

#endif

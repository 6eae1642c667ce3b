#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *err, enum cause cause, const char *format, ...) {
    va_list args;
    va_start(args, format);
    err->cause = cause;
    vsnprintf(err->detail, sizeof err->detail, format, args);
    va_end(args);
}

void error_wrap(struct error *err, const char *format, ...) {
    struct error inner = *err;
    char context[sizeof err->detail];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error_set(err, inner.cause, "%s: %s", context, inner.detail);
}

bool error_is_outage(const struct error *err) {
    return err->cause == CAUSE_DB_DOWN || err->cause == CAUSE_DB_SCHEMA;
}

#include "config/database_url.h"

#include "base/text.h"

#include <string.h>

/* Prisma's, and then those of Rails and Doctrine. */
static const char foreign_parameters[] =
    "schema connection_limit pool_timeout socket_timeout pgbouncer statement_cache_size sslaccept "
    "max_connection_lifetime max_idle_connection_lifetime "
    "pool encoding prepared_statements serverVersion charset";

/* As in libpq, a ? before the @ belongs to the password. */
static const char *query_of(const char *url) {
    const char *authority = strstr(url, "://");
    if (authority == NULL || text_after(url, "postgres") == NULL)
        return NULL;
    authority += strlen("://");
    const char *end = authority + strcspn(authority, "@/");
    return strchr(*end == '@' ? end : authority, '?');
}

/* Prisma's sslaccept=strict has the server's certificate checked, against its sslcert if any. */
const char *database_url_for_libpq(struct arena *arena, const char *url) {
    const char *query = query_of(url);
    if (query == NULL)
        return url;
    struct words foreign = text_split(arena, foreign_parameters, " "),
                 parameters = text_split(arena, query + 1, "&");
    bool is_strict = words_contain(parameters, "sslaccept=strict");
    if (is_strict)
        *ARENA_PUSH(arena, parameters) = "sslmode=verify-full";
    struct buffer out = {0};
    buffer_add(&out, url, (size_t)(query - url));
    for (size_t i = 0, kept = 0; i < parameters.count; i++) {
        const char *parameter = parameters.items[i],
                   *authority = is_strict ? text_after(parameter, "sslcert=") : NULL;
        if (!words_contain(foreign, arena_copy(arena, parameter, strcspn(parameter, "="))))
            buffer_printf(&out, "%s%s%s", kept++ == 0 ? "?" : "&", authority ? "sslrootcert=" : "",
                          authority ? authority : parameter);
    }
    return buffer_finish(arena, &out).data;
}

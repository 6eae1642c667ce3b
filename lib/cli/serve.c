#include "cli/serve.h"

#include "cli/exit.h"
#include "http/server.h"

#include <stdlib.h>

/* A worker that finds no configuration at all stays: the web server may name one per request. */
static bool can_start(struct site *site, enum server_kind kind, struct error *err) {
    if (kind == SERVER_CGI) /* which must answer, whatever is wrong */
        return true;
    if (!site_refresh(site, NULL, err))
        return kind == SERVER_FASTCGI && site->refused.count == 0;
    return kind == SERVER_FASTCGI ||
           FAIL(err, CAUSE_USAGE,
                "%s is in order; start this program from a web server or spawn-fcgi",
                site->config->path);
}

int serve_main(char **argv, const struct usage *usage, struct site *site,
               void (*answer)(void *user, struct exchange *exchange), void *user) {
    struct arena arena = {0};
    struct arguments arguments = {0};
    struct error err = {0};
    /* Apache makes argv of a query string such as ?--config+x. */
    bool ok = getenv("GATEWAY_INTERFACE") != NULL ||
              arguments_parse(&arena, usage, argv + 1, &arguments, &err);
    if (ok && !arguments_explain(&arguments, NULL, usage)) {
        site->program = argv[0];
        site->given = arguments_flag(&arguments, "config");
        ok = can_start(site, server_kind(), &err);
        if (ok)
            server_run(answer, user);
        if (ok && site->config == NULL) {
            site_close(site);
            arena_free(&arena);
            return EXIT_MISUSE; /* each answer has logged why */
        }
    }
    site_close(site);
    arena_free(&arena);
    return (int)exit_status(usage->name, ok, &err);
}

/* paidonce-console.fcgi */
#include "console/console.h"
#include "base/memory.h"
#include "cli/serve.h"

static const struct usage usage = {
    .name = "paidonce-console.fcgi",
    .summary =
        "Serve the web console, as a FastCGI worker or as plain CGI.\n"
        "The web server must do the login. Started from a shell, it only checks the configuration.",
    .examples =
        "spawn-fcgi -s /run/paidonce-console.sock -- /usr/lib/paidonce/paidonce-console.fcgi\n",
};

int main(int argc, char **argv) {
    (void)argc;
    memory_keep_private();
    struct site site = {.use = CONFIG_WITHOUT_SECRETS};
    return serve_main(argv, &usage, &site, console_answer, &site);
}

/* paidonce.fcgi */
#include "http/responder.h"
#include "base/memory.h"
#include "cli/serve.h"

static const struct usage usage = {
    .name = "paidonce.fcgi",
    .summary = "Receive payment webhooks, as a FastCGI worker or as plain CGI.\n"
               "Started from a shell, it only checks the configuration.",
    .examples = "spawn-fcgi -s /run/paidonce.sock -F 4 -- /usr/lib/paidonce/paidonce.fcgi\n",
};

int main(int argc, char **argv) {
    (void)argc;
    memory_keep_private();
    struct responder responder = {.site.use = CONFIG_WITH_SECRETS};
    return serve_main(argv, &usage, &responder.site, responder_answer, &responder);
}

#include "operations/probe.h"
#include "cli/command.h"

static bool run(struct invocation *call, struct error *err) {
    const struct source *source = command_source(call, err);
    if (source == NULL)
        return false;
    const char *url = command_operand(call, 1) ? command_operand(call, 1) : source->public_url;
    if (url == NULL || (text_after(url, "http://") == NULL && text_after(url, "https://") == NULL))
        return FAIL(err, CAUSE_USAGE,
                    "name the http:// or https:// URL, or set public_url for this source");
    struct findings findings = {.arena = call->arena};
    return probe_run(call->config, call->db, source, url, &findings, err) &&
           findings_print(&findings);
}

const struct command command_probe = {
    .usage = {.name = "probe",
              .operands = "SOURCE [URL]",
              .least = 1,
              .most = 2,
              .summary =
                  "Test the public URL with a signed event that moves no money.\n"
                  "It confirms that the event reached this database, or names what stopped it.",
              .examples = "paidonce probe shop https://shop.example/hooks/shop\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_SECRETS,
    .run = run,
};

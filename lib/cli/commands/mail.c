#include "base/file.h"
#include "base/json.h"
#include "cli/command.h"
#include "document/document.h"
#include "process/program.h"
#include "report/template.h"

#include <unistd.h>

enum { ALERT_BYTES = 64 * 1024, TIMEOUT_MS = 50000, TAIL_BYTES = 400 };

static bool write_message(const char *to, struct buffer *message, struct error *err) {
    struct buffer input = {0};
    struct json_object *alert = file_read_fd(STDIN_FILENO, ALERT_BYTES, &input, err)
                                    ? document_parse_json(buffer_span(&input), err)
                                    : NULL;
    bool is_alert = text_equal(json_member_text(alert, "topic"), "alert");
    if (is_alert) {
        json_add_text(alert, "to", to);
        template_render(template_plain(), "alert-mail", alert, message);
    }
    json_object_put(alert);
    buffer_free(&input);
    return is_alert || FAIL(err, CAUSE_USAGE, "standard input is no alert; set topics = alert");
}

static bool hand_over(const char *sendmail, const char *to, struct span message,
                      struct error *err) {
    struct program program = {.argv = (const char *const[]){sendmail, "-i", "--", to, NULL},
                              .environment = (const char *const[]){"PATH=/usr/bin:/bin", NULL},
                              .input = message,
                              .timeout_ms = TIMEOUT_MS,
                              .tail_bytes = TAIL_BYTES};
    struct program_result result;
    bool ok = program_run(&program, &result, err) &&
              ((result.end == PROGRAM_EXITED && result.code == 0) ||
               FAIL(err, CAUSE_SYSTEM, "%s did not take the mail: %s", sendmail,
                    buffer_text(&result.tail)));
    buffer_free(&result.tail);
    return ok;
}

static bool run(struct invocation *call, struct error *err) {
    const char *to = command_operand(call, 0), *sendmail = command_flag(call, "sendmail");
    if (sendmail != NULL && *sendmail != '/')
        return FAIL(err, CAUSE_USAGE, "--sendmail takes an absolute path");
    struct buffer message = {0};
    bool ok = write_message(to, &message, err) &&
              hand_over(sendmail ? sendmail : HANDLER_SENDMAIL, to, buffer_span(&message), err);
    buffer_free(&message);
    return ok;
}

const struct command command_mail = {
    .usage = {.name = "mail",
              .operands = "ADDRESS < ALERT",
              .least = 1,
              .most = 1,
              .summary = "Mail an alert: a handler for the topic alert.\n"
                         "It hands the mail to this host's sendmail, and needs no configuration.",
              .flags = (const struct flag[]){{"sendmail", "PATH", "if not " HANDLER_SENDMAIL}, {0}},
              .examples = "paidonce mail owner@shop.example < alert.json\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_NOTHING,
    .run = run,
};

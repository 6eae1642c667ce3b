#include "cli/interview.h"

#include "base/file.h"
#include "report/table.h"

#include <termios.h>
#include <unistd.h>

bool interview_is_live(const struct invocation *call) {
    return isatty(STDIN_FILENO) && command_flag(call, "yes") == NULL;
}

/* NULL if nothing is left. */
static const char *trimmed(const struct invocation *call, const char *text) {
    struct span rest = text_trim(span_of(text + text_bom_size(text)));
    return rest.size > 0 ? arena_copy(call->arena, rest.data, rest.size) : NULL;
}

static const char *prompt(const struct invocation *call, const char *question,
                          const char *proposal) {
    char line[INI_LINE_BYTES];
    printf("%s [", question);
    table_print_text(stdout, proposal ? proposal : "none");
    fputs("]: ", stdout);
    const char *answer =
        fflush(stdout) == 0 && fgets(line, sizeof line, stdin) ? trimmed(call, line) : NULL;
    return answer ? answer : proposal;
}

const char *interview_answer(const struct invocation *call, const char *flag, const char *question,
                             const char *proposal) {
    const char *value = command_flag(call, flag);
    return value                                 ? value
           : question && interview_is_live(call) ? prompt(call, question, proposal)
                                                 : proposal;
}

const char *interview_ask(const struct invocation *call, const char *flag, const char *question,
                          const char *proposal) {
    const char *value = interview_answer(call, flag, question, proposal);
    return text_equal(value, "none") ? NULL : value;
}

bool interview_again(const struct invocation *call, const char *flag, const struct error *err) {
    if (!interview_is_live(call) || command_flag(call, flag) != NULL || feof(stdin) ||
        ferror(stdin))
        return false;
    fputs("That does not work: ", stdout);
    table_print_text(stdout, err->detail);
    putchar('\n');
    return true;
}

bool interview_secret(const struct invocation *call, const char *flag, const char *question,
                      const char **secret, struct error *err) {
    const char *path = command_flag(call, flag);
    struct termios before;
    *secret = NULL;
    if (path != NULL) {
        struct buffer content = {0};
        bool ok = text_equal(path, "-") ? file_read_fd(STDIN_FILENO, INI_LINE_BYTES, &content, err)
                                        : file_read(path, INI_LINE_BYTES, &content, err);
        *secret = trimmed(call, buffer_text(&content));
        buffer_free(&content);
        return ok;
    }
    if (interview_is_live(call) && tcgetattr(STDIN_FILENO, &before) == 0) {
        struct termios quiet = before;
        quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
        tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
        *secret = prompt(call, question, NULL);
        tcsetattr(STDIN_FILENO, TCSANOW, &before);
    }
    return true;
}

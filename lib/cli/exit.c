#include "cli/exit.h"

#include "base/text.h"

#include <stdio.h>

void exit_report(const char *program, const struct error *err) {
    if (err->cause == CAUSE_NONE)
        return;
    struct buffer detail = {0};
    text_add_printable(&detail, err->detail);
    fprintf(stderr, "%s: %s%s\n", program, buffer_text(&detail),
            err->cause == CAUSE_USAGE ? " (see --help)" : "");
    buffer_free(&detail);
}

enum exit_status exit_status(const char *program, bool ok, const struct error *err) {
    bool written = fflush(stdout) == 0 && !ferror(stdout);
    if (!ok)
        exit_report(program, err);
    if (!written)
        fprintf(stderr, "%s: the output could not be written\n", program);
    if (!ok && (err->cause == CAUSE_USAGE || err->cause == CAUSE_CONFIG))
        return EXIT_MISUSE;
    return ok && written ? EXIT_FINE : EXIT_FAILED;
}

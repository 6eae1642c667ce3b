/* How every program ends. */
#ifndef CLI_EXIT_H
#define CLI_EXIT_H

#include "base/error.h"

enum exit_status {
    EXIT_FINE = 0,
    EXIT_FAILED = 1, /* or found differences */
    EXIT_MISUSE = 2, /* or a bad configuration */
};

/* Prints the error on stderr after the program's name. One with CAUSE_NONE, as a command gives
 * when it has printed its findings itself, prints nothing. */
void exit_report(const char *program, const struct error *err);

/* The status for how things went, after reporting any error. Output that could not be written is
 * a failure too. */
enum exit_status exit_status(const char *program, bool ok, const struct error *err);

#endif

/* The library's messages, for someone who has a form and no shell. They name an input by its flag:
 * "--order: there is no such order", or "name the column with --id-column". */
#ifndef CONSOLE_SLIP_H
#define CONSOLE_SLIP_H

#include "console/forms.h"

struct slip {
    const struct input *input; /* that it is about, or NULL */
    const char *message;       /* a sentence, in the arena */
};

struct slip slip_of(struct arena *arena, const struct form *form, const struct error *err);

/* The text without a last clause that names a command, and without an SQLSTATE at its end. */
const char *slip_without_jargon(struct arena *arena, const char *text);

#endif

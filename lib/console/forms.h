/* The console's forms, as data. One table says what each asks for and what it does. From it a form
 * is shown, read, and shown again after a slip. */
#ifndef CONSOLE_FORMS_H
#define CONSOLE_FORMS_H

#include "console/remedies.h"

enum input_type {
    INPUT_GIVEN, /* by the page that led here; shown, but not to be changed */
    INPUT_TEXT,
    INPUT_CODE, /* text in which a pasted invisible character means nothing */
    INPUT_DAY,
    INPUT_CHECK,
    INPUT_FILE,
    INPUT_FACT,
    INPUT_PROVIDER,
    INPUT_SOURCE, /* a provider, or none */
};

enum input_need {
    INPUT_OPTIONAL,
    INPUT_REQUIRED,
    INPUT_RARE, /* folded away until it is needed */
};

struct input {
    const char *name; /* that of the command's flag, if there is one */
    const char *label;
    enum input_type type;
    enum input_need need;
    const char *hint; /* may be NULL */
};

struct form {
    const char *name; /* in ?page=, and in the field `action` */
    const char *title, *purpose;
    const struct input *inputs; /* ends in one without a name */
    const char *blamed;         /* the input for a message that names none, or NULL */
    /* Within a transaction that is rolled back, unless the user has confirmed this very effect. */
    remedy_step *run;
    /* After that has committed, for what is too long for one transaction; or NULL. */
    remedy_step *finish;
};

/* NULL if there is none. `name` may be NULL. */
const struct form *forms_find(const char *name);

/* The form's input of that name, or NULL. */
const struct input *forms_input(const struct form *form, const char *name);

#endif

/* Answers a form, in two steps. The first does the deed, shows its effect, and rolls it back. The
 * second does it again, and commits if the effect is still the one that was shown. */
#ifndef CONSOLE_ACT_H
#define CONSOLE_ACT_H

#include "console/forms.h"

/* Fills the data of the template `effect`, with `asking` if it is yet to be confirmed. Fails with
 * CAUSE_BAD_SIGNATURE for a form that this console did not give this user. */
bool act_on_form(struct visit *visit, const struct form *form, struct error *err);

#endif

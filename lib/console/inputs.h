/* A form's inputs, on their way to the browser and back. */
#ifndef CONSOLE_INPUTS_H
#define CONSOLE_INPUTS_H

#include "console/forms.h"

/* Cleans the visit's fields and checks each by its type. Adds `kept` to `shown`: the fields that
 * the confirming form sends again. */
bool inputs_read(struct visit *visit, const struct form *form, struct json_object *shown,
                 struct error *err);

/* Fills the data of the template `form`, with the visit's fields as its values. `slip` may be NULL.
 */
void inputs_offer(struct visit *visit, const struct form *form, const struct error *slip);

#endif

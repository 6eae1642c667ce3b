/* A body written out afresh, as a provider does before it signs: {form} and {json}. */
#ifndef SIGNATURE_CANONICAL_H
#define SIGNATURE_CANONICAL_H

#include "signature/scheme.h"

struct json_object;

/* Both leave out the scheme's signature field, and write into the arena. */

/* The fields that the scheme's layout takes, up to canonical_form_end. The form must be one that
 * form_parse accepts. */
struct span canonical_form(struct arena *arena, const struct scheme *scheme, unsigned modifiers,
                           struct span form);

/* Compact, with strings and numbers as JavaScript or PHP prints them. */
struct span canonical_json(struct arena *arena, const struct scheme *scheme, unsigned modifiers,
                           struct json_object *root);

/* The text with ".0" after each integer beyond 64 bits, which the parser would cut short, and which
 * JavaScript and PHP read as a double. It borrows from the text or the arena. */
struct span canonical_json_widened(struct arena *arena, struct span json);

/* Fields that are signed in the order in which they came are signed up to the signature's own. This
 * is the form without those that follow it. */
struct span canonical_form_end(const struct scheme *scheme, unsigned modifiers, struct span form);

/* The form without any backslash. If the signature ignores backslashes, whoever has a recorded
 * request could add some, and pass off the payment 706 as a new one called 70\6. */
struct span canonical_form_unslashed(struct arena *arena, struct span form);

#endif

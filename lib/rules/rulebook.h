/* Where each rule of a file goes among the others, and among those that the file inherits. */
#ifndef RULES_RULEBOOK_H
#define RULES_RULEBOOK_H

#include "rules/rule.h"

/* Reads a [rule NAME]. One that depends on another goes just before that. Any other takes the place
 * of an inherited one of its name, or else goes to the end of `added`. */
bool rulebook_read(const struct settings_context *context, const struct ini_section *section,
                   struct rules *inherited, struct rules *added, struct error *err);

/* Once a file is read, its rules go before the inherited ones. */
void rulebook_prepend(struct arena *arena, struct rules *inherited, struct rules added);

/* rule_complete for each. */
bool rulebook_complete(struct rules rules, const struct rule *defaults, struct error *err);

/* Leaves out the rules for that audience. */
void rulebook_drop(struct rules *rules, enum rule_audience audience);

#endif

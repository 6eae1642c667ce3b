/* The [orders] section of a new configuration: proposed from the database, and confirmed by flags
 * or on the terminal. Where nobody can be asked, it refuses to guess. */
#ifndef CLI_ORDERS_INTERVIEW_H
#define CLI_ORDERS_INTERVIEW_H

#include "base/json.h"
#include "cli/command.h"

/* Adds to `answers` each setting by its name, all of them as the list `orders`, and for a known
 * shop its `title` and `advice`. Adds nothing for the built-in table. */
bool orders_interview(const struct invocation *call, struct db *db, struct json_object *answers,
                      struct error *err);

#endif

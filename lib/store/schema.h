/* The schema that this build expects, and its name. */
#ifndef STORE_SCHEMA_H
#define STORE_SCHEMA_H

#include "base/buffer.h"

/* The number in migrations/functions/REVISION. */
const char *schema_revision(void);

/* Appends `sql` with `schema` in place of the word paidonce wherever that qualifies a name. */
void schema_qualify(struct buffer *out, const char *schema, const char *sql);

#endif

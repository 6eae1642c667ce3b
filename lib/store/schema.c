#include "store/schema.h"

#include <ctype.h>
#include <string.h>

const char *schema_revision(void) {
    return SCHEMA_REVISION;
}

void schema_qualify(struct buffer *out, const char *schema, const char *sql) {
    static const char qualifier[] = "paidonce.";
    const char *copied = sql;
    for (const char *at = sql; (at = strstr(at, qualifier)) != NULL; at += strlen(qualifier)) {
        if (at > sql && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
            continue;
        buffer_add(out, copied, (size_t)(at - copied));
        buffer_printf(out, "%s.", schema);
        copied = at + strlen(qualifier);
    }
    buffer_add_text(out, copied);
}

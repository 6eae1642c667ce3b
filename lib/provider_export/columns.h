/* Which of its provider's layouts a file is in, going by the names in its header, and where each
 * value of that layout stands. */
#ifndef PROVIDER_EXPORT_COLUMNS_H
#define PROVIDER_EXPORT_COLUMNS_H

#include "document/name_key.h"
#include "rules/provider.h"

/* The flag that names the column of a field otherwise; NULL where there is none. */
const char *column_flag(enum export_field field);

struct column_choice {
    const struct provider *provider;
    const struct export_layout *plain;     /* from export_layout_plain */
    const char *named[EXPORT_FIELD_COUNT]; /* by those flags: NULL, a column, or "none" */
};

/* A layout with all that it inherits, fitted to one header. Every term has its place, every rule
 * all its fields, and every word is a key, with its aliases beside it. */
struct columns {
    struct export_layout layout;
    bool is_plain;
    struct words own_ids; /* patterns of payments' ids, which `found_by` need not look for */
    struct words header;
    struct row_rule paid; /* for a row that the operator calls paid */
};

/* Whether the row is the header of one of the provider's exports, or names a column of ids and at
 * least one more that is commonly known. */
bool columns_recognise(const struct column_choice *choice, struct words row);

/* Fails if the export is one to refuse, lacks a column, or has one twice. */
bool columns_place(struct arena *arena, const struct column_choice *choice, struct words header,
                   struct columns *columns, struct error *err);

/* Whether the file has the columns of one of the value's alternatives. */
bool columns_have(struct expression value);

/* The name that `other` is an alias of, or else `other` itself. */
const char *columns_real_name(const struct columns *columns, const char *other);

#endif

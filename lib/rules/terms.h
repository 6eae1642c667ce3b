/* How a provider file names a value: terms joined by + or -, and alternatives joined by |. The
 * terms are pointers into a body or, in the layout of an export, columns of a row.
 *
 *     /data/id + /status | @id | "none"
 *     {Net Credit} - {Net Debit} | {notes}/order_id | "EUR"
 */
#ifndef RULES_TERMS_H
#define RULES_TERMS_H

#include "base/settings.h"

enum term_kind { TERM_POINTER, TERM_COLUMN, TERM_LITERAL, TERM_SIGNED_ID, TERM_HASH };

struct term {
    enum term_kind kind;
    const char *text;   /* the literal without its quotes, or the pointer; a column may have none */
    const char *column; /* NULL for all other kinds */
    int place;          /* of the column, once a header is known; -1 if that lacks it */
    bool is_subtracted;
    enum { TAKE_ALL, TAKE_ABS, TAKE_BASENAME } take; /* of what a pointer finds */
};

struct terms {
    struct term *items;
    size_t count;
};

struct expression {
    const char *written; /* NULL: not set. "": set to nothing, which hides an inherited one. */
    struct terms *items; /* the alternatives */
    size_t count;
};

/* Each reads a struct expression: an id or a text, or a sum, whose terms may be subtracted. */
setting_reader expression_read, sum_read;
setting_reader column_expression_read, column_sum_read;

/* Reads the columns that `*at` starts with, and leaves `*at` after them. */
bool columns_parse(struct arena *arena, const char **at, struct expression *expression,
                   struct error *err);
struct expression expression_of_column(struct arena *arena, const char *column);

bool text_is_pointer(const char *text);

struct row_cells {
    struct arena *arena; /* for texts that are joined, or taken out of JSON */
    struct words cells;
};

/* A term's cell or literal; "" if it is empty, or the file has no such column. */
const char *term_in_row(const struct term *term, struct row_cells row);

/* The first alternative whose terms are all there, joined by ':'; else "". Colons in a cell are not
 * escaped, since stored ids were made so. */
const char *row_text(struct row_cells row, struct expression expression);

#endif

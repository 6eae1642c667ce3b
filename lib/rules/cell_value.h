/* How an export layout names a value in a row, and asks about one.
 *
 *     {Net Credit} - {Net Debit} | {notes}/order_id | "EUR"
 *     {Gross} < 0        {Mode} is test, sandbox        {Fee} exists
 */
#ifndef RULES_CELL_VALUE_H
#define RULES_CELL_VALUE_H

#include "base/settings.h"

struct cell_term {
    const char *column; /* NULL for a literal */
    const char *text;   /* the literal; or a JSON pointer into the cell, or NULL */
    bool is_subtracted;
    int place; /* of the column, once a header is known; -1 if that lacks it */
};

struct cell_terms {
    struct cell_term *items;
    size_t count;
};

struct cell_value {
    bool is_set;              /* even to nothing, which hides an inherited value */
    struct cell_terms *items; /* alternatives */
    size_t count;
};

enum cell_test {
    CELL_IS,
    CELL_IS_NOT,
    CELL_EXISTS,
    CELL_MISSING,
    CELL_NEGATIVE,
    CELL_POSITIVE,
    CELL_ZERO,
    CELL_NOT_ZERO,
    CELL_SEVERAL /* ids, with commas between */
};

struct cell_condition {
    struct cell_value value;
    enum cell_test test;
    struct words words; /* patterns, after `is` and `is not` */
};

struct cell_conditions {
    struct cell_condition *items;
    size_t count;
};

setting_reader cell_value_read;      /* struct cell_value: an id or a text */
setting_reader cell_sum_read;        /* struct cell_value: an amount, whose terms may have a - */
setting_reader cell_conditions_read; /* appends to a struct cell_conditions */

/* The value that is just this column. */
struct cell_value cell_value_of(struct arena *arena, const char *column);

#endif

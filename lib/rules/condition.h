/* Conditions of a provider file, and the values that a pointer selects.
 *
 *     /status is paid, settled        /status is not void
 *     /amount exists                  /voided_at missing
 *     /captured < /amount             /currency == /price/currency
 *     {Gross} < 0                     {Payments} has several
 *
 * A * in place of a list's index stands for each of its elements. */
#ifndef RULES_CONDITION_H
#define RULES_CONDITION_H

#include "document/document.h"
#include "rules/terms.h"

enum comparison {
    COMPARE_IS,
    COMPARE_IS_NOT,
    COMPARE_EXISTS,
    COMPARE_MISSING,
    COMPARE_LESS,
    COMPARE_GREATER,
    COMPARE_EQUAL,
    COMPARE_UNEQUAL,
    COMPARE_SEVERAL /* ids in one cell, with commas between */
};

struct condition {
    const char *pointer;       /* NULL if it is about a row */
    struct expression columns; /* in that case */
    enum comparison comparison;
    struct words values; /* patterns, after `is` and `is not` */
    const char *operand; /* a pointer or a number, after a sign; else NULL */
};

struct conditions {
    struct condition *items;
    size_t count;
};

/* What pointers are followed through, or columns looked up in. */
struct view {
    struct arena *arena;
    const struct item *item;
    struct conditions where;     /* an element of a list is seen only if it meets those about it */
    const struct row_cells *row; /* in place of the item, for an export */
    const char *each;            /* of that list, if any, only one element is seen: */
    size_t nth;                  /* this one, counted from 0, of those that meet `where` */
};

struct selection {
    struct json_object **items; /* borrowed from the document */
    size_t count;
    bool has_gaps; /* an element that is seen lacks the value */
};

setting_reader conditions_read;     /* appends to a struct conditions */
setting_reader row_conditions_read; /* likewise, one about columns; its patterns must become keys */
setting_reader condition_replace;   /* drops what was inherited; "" leaves none */
setting_reader filters_read;        /* appends only one that is about the elements of a list */

/* Whether all of them hold. If not, and only because fields that `is` asks about are absent, the
 * first such pointer is put in `*absent`. `absent` may be NULL. */
bool conditions_hold(struct conditions conditions, struct view view, const char **absent);

/* The values at the pointer that are neither null nor empty: one at most, unless it has a *. */
struct selection view_select(struct view view, const char *pointer);

bool patterns_match(struct words patterns, const char *text);

#endif

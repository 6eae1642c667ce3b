/* Amounts and dates as people and spreadsheets write them. One cell can be ambiguous (1,234 or
 * 01/02/2026) where its file is not, so each is read in two steps: all cells are asked what they
 * show, and then each is read with the answer. Errors are CAUSE_INPUT. */
#ifndef DOCUMENT_CELL_H
#define DOCUMENT_CELL_H

#include "money/signed_amount.h"

#include <stdint.h>

/* The decimal mark that this text must have been written with: '.', ',' or, if it is open, 0. */
char cell_decimal_mark(const char *text);
/* `mark` may be 0. `decimals` are those of the currency. Takes grouping, and a symbol or code on
 * either side. The amount is without its sign. */
bool cell_amount(const char *text, char mark, int decimals, struct amount *amount,
                 struct error *err);

/* Likewise with its sign. `currency` may be NULL, and `minor_decimals` is -1 for major units. */
bool cell_signed_amount(const char *text, char mark, const char *currency, int minor_decimals,
                        struct signed_amount *amount, struct error *err);

/* A minus on either side, or parentheses, make an amount negative. */
enum cell_sign { SIGN_NO_NUMBER, SIGN_NEGATIVE, SIGN_ZERO, SIGN_POSITIVE };
enum cell_sign cell_sign(const char *text);

/* The currency whose symbol the amount has, if only one has that symbol; else NULL. */
const char *cell_currency(const char *text);
bool currency_has_symbol(const char *code);

enum date_order { DATES_OPEN, DATES_DAY_FIRST, DATES_MONTH_FIRST };
enum date_order cell_date_order(const char *text);

/* From its first second to just past its last: a date alone spans its day. Unless it has an
 * offset, these are the times that a clock in UTC would show so. */
struct moment {
    int64_t from, to;
    bool has_offset;
    int64_t moved_s;  /* what has been taken off since, for its zone */
    const char *zone; /* the name that follows the time, within the text; or NULL */
};
bool cell_date(const char *text, enum date_order order, struct moment *moment, struct error *err);
/* Moves a moment to that time of its day. */
bool cell_time(const char *text, struct moment *moment, struct error *err);
/* Reads a zone that is written as its offset: UTC, +0200, GMT-07:00. */
bool cell_offset(const char *text, int64_t *offset_s);

#endif

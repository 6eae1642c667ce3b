/* Amounts and dates as people and spreadsheets write them. One cell can be ambiguous (1,234 or
 * 01/02/2026) where its file is not, so each is read in two steps: all cells are asked what they
 * show, and then each is read with the answer. Errors are CAUSE_INPUT. */
#ifndef RECONCILE_SPELLING_H
#define RECONCILE_SPELLING_H

#include "money/amount.h"

#include <stdint.h>

/* The decimal mark that this text must have been written with: '.', ',' or, if it is open, 0. */
char spelling_decimal_mark(const char *text);
/* `mark` may be 0. `decimals` are those of the currency. Takes grouping, and a symbol or code on
 * either side. */
bool spelling_amount(const char *text, char mark, int decimals, struct amount *amount,
                     struct error *err);

enum date_order { DATES_OPEN, DATES_DAY_FIRST, DATES_MONTH_FIRST };
enum date_order spelling_date_order(const char *text);

/* From its first second to just past its last: a date alone spans its day. UTC unless it says
 * otherwise. */
struct moment {
    int64_t from, to;
};
bool spelling_date(const char *text, enum date_order order, struct moment *moment,
                   struct error *err);

#endif

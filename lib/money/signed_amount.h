/* Exact decimal amounts that may be negative, such as a fee or a sum with subtracted terms. */
#ifndef MONEY_SIGNED_AMOUNT_H
#define MONEY_SIGNED_AMOUNT_H

#include "money/amount.h"

/* Starts as {0}. */
struct signed_amount {
    struct amount size;
    bool is_negative;
};

/* Zero is not below zero, whatever its is_negative says. */
bool signed_is_below_zero(struct signed_amount amount);

/* False if the sum is too large. */
bool signed_add(struct signed_amount *sum, struct signed_amount term, bool subtracts);

/* To and from plain decimal text, in which a negative one starts with a minus. NULL reads as 0. */
enum { SIGNED_TEXT_SIZE = AMOUNT_TEXT_SIZE + 1 };
char *signed_format(struct signed_amount amount, char text[SIGNED_TEXT_SIZE]);
struct signed_amount signed_of(const char *text);

#endif

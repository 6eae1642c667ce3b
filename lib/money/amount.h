/* Exact decimal amounts that are never negative. No float is involved. */
#ifndef MONEY_AMOUNT_H
#define MONEY_AMOUNT_H

#include "base/error.h"

enum { AMOUNT_DIGITS = 18 }; /* on each side of the point */
enum { AMOUNT_TEXT_SIZE = 2 * AMOUNT_DIGITS + 2 };

struct amount {
    unsigned char digits[2 * AMOUNT_DIGITS]; /* the most significant first */
    int scale;                               /* how many decimals to write */
};

/* Reads a number as JSON writes it (19.99, 5, 1e-7) and moves its point `shift` places to the
 * left: "1999" with a shift of 2 is 19.99. Fails with CAUSE_UNREADABLE and a phrase such as "is
 * negative", which the caller puts after the name of the field. */
bool amount_parse(const char *text, int shift, struct amount *amount, struct error *err);

/* False if the sum is too large. */
bool amount_add(struct amount *sum, const struct amount *term);

/* False if the difference would be negative. */
bool amount_subtract(struct amount *difference, const struct amount *term);

/* Rounds half up to that many decimals. False if the result is too large. */
bool amount_round(struct amount *amount, int decimals);

/* As strcmp. 1.5 equals 1.50. */
int amount_compare(const struct amount *a, const struct amount *b);

/* Likewise for two numbers as text; 0 if either is not an amount. */
int amount_compare_texts(const char *a, const char *b);

/* Whether every digit past that many decimals is zero. */
bool amount_fits(const struct amount *amount, int decimals);

/* Writes plain decimal text, and returns `text`. */
char *amount_format(const struct amount *amount, char text[AMOUNT_TEXT_SIZE]);

#endif

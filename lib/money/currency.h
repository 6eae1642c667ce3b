/* Currency codes and their minor units. */
#ifndef MONEY_CURRENCY_H
#define MONEY_CURRENCY_H

#include <stdbool.h>

enum { CURRENCY_SIZE = 13 };

/* Takes 2 to 12 letters and digits, the first a letter (so USDT passes, as does EUR), and writes
 * them in upper case. */
bool currency_parse(const char *text, char code[CURRENCY_SIZE]);

/* The decimals of the minor unit by ISO 4217; 2 for a code that it does not list. */
int currency_decimals(const char *code);

/* The codes of ISO 4217 whose minor unit is a hundredth, with a space after each. */
extern const char currencies_in_hundredths[];

/* The currencies whose minor unit is not a hundredth. Ends in a row without a code. */
struct currency_exception {
    const char *code;
    int decimals;
};
extern const struct currency_exception currency_exceptions[];

#endif

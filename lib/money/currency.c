#include "money/currency.h"

#include <ctype.h>
#include <string.h>

const struct currency_exception currency_exceptions[] = {
    {"BIF", 0}, {"CLP", 0}, {"DJF", 0}, {"GNF", 0}, {"ISK", 0}, {"JPY", 0}, {"KMF", 0},
    {"KRW", 0}, {"PYG", 0}, {"RWF", 0}, {"UGX", 0}, {"UYI", 0}, {"VND", 0}, {"VUV", 0},
    {"XAF", 0}, {"XOF", 0}, {"XPF", 0}, {"BHD", 3}, {"IQD", 3}, {"JOD", 3}, {"KWD", 3},
    {"LYD", 3}, {"OMR", 3}, {"TND", 3}, {"CLF", 4}, {"UYW", 4}, {NULL, 0},
};

bool currency_parse(const char *text, char code[CURRENCY_SIZE]) {
    size_t size = strlen(text);
    if (size < 2 || size >= CURRENCY_SIZE || !isalpha((unsigned char)text[0]))
        return false;
    for (size_t i = 0; i < size; i++) {
        if (!isalnum((unsigned char)text[i]))
            return false;
        code[i] = (char)toupper((unsigned char)text[i]);
    }
    code[size] = '\0';
    return true;
}

int currency_decimals(const char *code) {
    for (const struct currency_exception *row = currency_exceptions; row->code != NULL; row++)
        if (strcmp(row->code, code) == 0)
            return row->decimals;
    return 2;
}

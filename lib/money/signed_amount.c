#include "money/signed_amount.h"

#include <stddef.h>

bool signed_is_below_zero(struct signed_amount amount) {
    return amount.is_negative && amount_compare(&amount.size, &(struct amount){0}) != 0;
}

bool signed_add(struct signed_amount *sum, struct signed_amount term, bool subtracts) {
    term.is_negative = term.is_negative != subtracts;
    if (sum->is_negative == term.is_negative)
        return amount_add(&sum->size, &term.size);
    if (amount_compare(&sum->size, &term.size) < 0) {
        struct signed_amount smaller = *sum;
        *sum = term;
        term = smaller;
    }
    return amount_subtract(&sum->size, &term.size);
}

char *signed_format(struct signed_amount amount, char text[SIGNED_TEXT_SIZE]) {
    *text = '-';
    amount_format(&amount.size, text + signed_is_below_zero(amount));
    return text;
}

struct signed_amount signed_of(const char *text) {
    struct signed_amount amount = {.is_negative = text != NULL && *text == '-'};
    if (text != NULL)
        amount_parse(text + amount.is_negative, 0, &amount.size, &(struct error){0});
    return amount;
}

#include "money/amount.h"

#include "base/text.h"

#include <string.h>

static const char digits[] = "0123456789";

struct number {
    bool negative;
    struct span whole, fraction;
    int64_t exponent;
};

static struct span take_digits(const char **at) {
    struct span run = {*at, strspn(*at, digits)};
    *at += run.size;
    return run;
}

static bool split_number(const char *at, struct number *number) {
    *number = (struct number){.negative = *at == '-'};
    at += number->negative;
    number->whole = take_digits(&at);
    if (*at == '.') {
        at++;
        number->fraction = take_digits(&at);
        if (number->fraction.size == 0)
            return false;
    }
    if (*at == 'e' || *at == 'E') {
        bool down = *++at == '-';
        at += down || *at == '+';
        if (!text_to_count(take_digits(&at), &number->exponent))
            return false;
        number->exponent *= down ? -1 : 1;
    }
    return number->whole.size > 0 && *at == '\0';
}

bool amount_parse(const char *text, int shift, struct amount *amount, struct error *err) {
    struct number number;
    if (!split_number(text, &number))
        return FAIL(err, CAUSE_UNREADABLE, "is not a decimal number");
    int64_t scale = (int64_t)number.fraction.size - number.exponent + shift;
    *amount = (struct amount){.scale = (int)(scale < 0               ? 0
                                             : scale > AMOUNT_DIGITS ? AMOUNT_DIGITS
                                                                     : scale)};

    int64_t place = AMOUNT_DIGITS - (int64_t)number.whole.size - number.exponent + shift;
    for (size_t i = 0; i < number.whole.size + number.fraction.size; i++, place++) {
        const char *digit = i < number.whole.size ? &number.whole.data[i]
                                                  : &number.fraction.data[i - number.whole.size];
        if (*digit == '0')
            continue;
        if (number.negative)
            return FAIL(err, CAUSE_UNREADABLE, "is negative");
        if (place < 0 || place >= (int64_t)sizeof amount->digits)
            return FAIL(err, CAUSE_UNREADABLE, "has more than %d digits %s the point",
                        AMOUNT_DIGITS, place < 0 ? "before" : "after");
        amount->digits[place] = (unsigned char)(*digit - '0');
    }
    return true;
}

bool amount_add(struct amount *sum, const struct amount *term) {
    int carry = 0;
    for (size_t i = sizeof sum->digits; i-- > 0; carry /= 10) {
        carry += sum->digits[i] + term->digits[i];
        sum->digits[i] = (unsigned char)(carry % 10);
    }
    if (term->scale > sum->scale)
        sum->scale = term->scale;
    return carry == 0;
}

bool amount_subtract(struct amount *difference, const struct amount *term) {
    int borrow = 0;
    for (size_t i = sizeof difference->digits; i-- > 0;) {
        int digit = difference->digits[i] - term->digits[i] - borrow;
        borrow = digit < 0;
        difference->digits[i] = (unsigned char)(digit + 10 * borrow);
    }
    if (term->scale > difference->scale)
        difference->scale = term->scale;
    return borrow == 0;
}

bool amount_round(struct amount *amount, int decimals) {
    if (amount->scale <= decimals)
        return true;
    struct amount half = {0};
    half.digits[AMOUNT_DIGITS + decimals] = 5;
    bool fits = amount_add(amount, &half);
    memset(&amount->digits[AMOUNT_DIGITS + decimals], 0, (size_t)(AMOUNT_DIGITS - decimals));
    amount->scale = decimals;
    return fits;
}

int amount_compare(const struct amount *a, const struct amount *b) {
    return memcmp(a->digits, b->digits, sizeof a->digits);
}

int amount_compare_texts(const char *a, const char *b) {
    struct amount left, right;
    struct error ignored;
    return amount_parse(a, 0, &left, &ignored) && amount_parse(b, 0, &right, &ignored)
               ? amount_compare(&left, &right)
               : 0;
}

bool amount_fits(const struct amount *amount, int decimals) {
    for (int i = AMOUNT_DIGITS + decimals; i < 2 * AMOUNT_DIGITS; i++)
        if (amount->digits[i] != 0)
            return false;
    return true;
}

char *amount_format(const struct amount *amount, char text[AMOUNT_TEXT_SIZE]) {
    int first = 0;
    while (first < AMOUNT_DIGITS - 1 && amount->digits[first] == 0)
        first++;
    char *out = text;
    for (int i = first; i < AMOUNT_DIGITS + amount->scale; i++) {
        if (i == AMOUNT_DIGITS)
            *out++ = '.';
        *out++ = digits[amount->digits[i]];
    }
    *out = '\0';
    return text;
}

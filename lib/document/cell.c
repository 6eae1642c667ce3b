/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for strptime */
#define _XOPEN_SOURCE 700
#include "document/cell.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "money/currency.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <time.h>

enum { CELL_BYTES = 80 };
static const char digits[] = "0123456789";

/* Anything else beside a number may change its meaning: a sign, "k", or the rest of "#DIV/0!". */
static bool is_currency_sign(const char *start, const char *end) {
    static const char *const signs[] = {"[A-Z][A-Z][A-Z]",
                                        "$",
                                        "[A-Z]$",
                                        "[A-Z][A-Z]$",
                                        "€",
                                        "£",
                                        "¥",
                                        "₹",
                                        "₺",
                                        "₦",
                                        "₩",
                                        "₪",
                                        "zł",
                                        "Kč",
                                        "kr",
                                        "Ft",
                                        "Rs",
                                        "Rs.",
                                        "￥"};
    struct span trimmed = text_trim((struct span){start, (size_t)(end - start)});
    if (trimmed.size == 0)
        return true;
    char sign[CELL_BYTES] = "";
    memcpy(sign, trimmed.data, trimmed.size);
    for (size_t i = 0; i < COUNT(signs); i++)
        if (fnmatch(signs[i], sign, 0) == 0)
            return true;
    return false;
}

static const struct {
    const char *symbol, *code;
} own_symbols[] = {{"€", "EUR"}, {"£", "GBP"}, {"¥", "JPY"}, {"￥", "JPY"}, {"₹", "INR"}};

const char *cell_currency(const char *text) {
    for (size_t i = 0; i < COUNT(own_symbols); i++)
        if (strstr(text, own_symbols[i].symbol) != NULL)
            return own_symbols[i].code;
    return NULL;
}

bool currency_has_symbol(const char *code) {
    for (size_t i = 0; i < COUNT(own_symbols); i++)
        if (text_equal(code, own_symbols[i].code))
            return true;
    return false;
}

/* Blanks out one minus, or one pair of parentheses, beside the digits. Returns whether it did. */
static bool take_sign(char *text) {
    char *first = text + strcspn(text, digits), *open = strchr(text, '('),
         *close = strrchr(text, ')');
    if (open != NULL && open < first && close != NULL && strpbrk(close, digits) == NULL) {
        *open = *close = ' ';
        return true;
    }
    static const char *const minuses[] = {"-", "\xe2\x88\x92"};
    for (size_t i = 0; i < COUNT(minuses); i++) {
        char *minus = strstr(text, minuses[i]);
        if (minus != NULL && (minus < first || strpbrk(minus, digits) == NULL)) {
            memset(minus, ' ', strlen(minuses[i]));
            return true;
        }
    }
    *text = (char)(*text == '+' ? ' ' : *text);
    return false;
}

/* Copies the digits and marks, with a space for each other kind of grouping. */
static enum cell_sign take_numeral(const char *cell, char numeral[CELL_BYTES]) {
    static const char *const groupings[] = {
        " ", "'", "\xe2\x80\x99", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89"};
    char text[CELL_BYTES];
    if (strlen(cell) >= CELL_BYTES)
        return SIGN_NO_NUMBER;
    bool is_negative = take_sign(memcpy(text, cell, strlen(cell) + 1));
    const char *at = text + strcspn(text, digits), *end = text + strlen(text);
    while (end > at && !isdigit((unsigned char)end[-1]))
        end--;
    if (at == end || !is_currency_sign(text, at) || !is_currency_sign(end, text + strlen(text)))
        return SIGN_NO_NUMBER;
    size_t size = 0;
    while (at < end) {
        const char *rest = NULL;
        for (size_t i = 0; rest == NULL && i < COUNT(groupings); i++)
            rest = text_after(at, groupings[i]);
        if (rest == NULL && strchr("0123456789.,", *at) == NULL)
            return SIGN_NO_NUMBER;
        numeral[size++] = (char)(rest ? ' ' : *at);
        at = rest ? rest : at + 1;
    }
    numeral[size] = '\0';
    return strpbrk(numeral, digits + 1) == NULL ? SIGN_ZERO
           : is_negative                        ? SIGN_NEGATIVE
                                                : SIGN_POSITIVE;
}

enum cell_sign cell_sign(const char *text) {
    return take_numeral(text, (char[CELL_BYTES]){0});
}

static char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

char cell_decimal_mark(const char *text) {
    char numeral[CELL_BYTES];
    const char *first =
                   take_numeral(text, numeral) != SIGN_NO_NUMBER ? strpbrk(numeral, ".,") : NULL,
               *last = first;
    if (first == NULL)
        return 0;
    for (const char *next; (next = strpbrk(last + 1, ".,")) != NULL;)
        last = next;
    if (last != first)
        return (char)(*last != *first ? *last : other_mark(*last));
    bool could_group = strlen(last + 1) == 3 && last - numeral <= 3 && *numeral != '0';
    return (char)(could_group ? 0 : *last);
}

/* Drops the grouping, which must end in a group of three (India's others have two). */
static bool make_plain(char *numeral, char mark) {
    char *out = numeral;
    bool in_fraction = false;
    for (const char *at = numeral; *at != '\0'; at++) {
        size_t following = strspn(at + 1, digits);
        if (isdigit((unsigned char)*at)) {
            *out++ = *at;
        } else if (*at == mark && !in_fraction) {
            *out++ = '.';
            in_fraction = true;
        } else if (in_fraction || !(following == 3 || (following == 2 && at[3] == *at))) {
            return false;
        }
    }
    *out = '\0';
    return true;
}

bool cell_amount(const char *text, char mark, int decimals, struct amount *amount,
                 struct error *err) {
    char numeral[CELL_BYTES] = "", own = cell_decimal_mark(text);
    if (strstr(text, "E+") != NULL)
        return FAIL(err, CAUSE_INPUT,
                    "may have been rounded by a spreadsheet; format the column as a plain number");
    if (take_numeral(text, numeral) == SIGN_NO_NUMBER)
        return FAIL(err, CAUSE_INPUT, "is not an amount");
    if (own != 0 && mark != 0 && own != mark)
        return FAIL(err, CAUSE_INPUT, "has \"%c\" as its decimal mark, but the file has \"%c\"",
                    own, mark);
    const char *lone = strpbrk(numeral, ".,");
    mark = (char)(mark ? mark : own);
    if (mark == 0 && lone != NULL && decimals > 0)
        return FAIL(err, CAUSE_INPUT,
                    "could have decimals or thousands; name the decimal mark with --decimal . or "
                    "--decimal ,");
    return (make_plain(numeral, mark) && amount_parse(numeral, 0, amount, err)) ||
           FAIL(err, CAUSE_INPUT, "is not an amount");
}

bool cell_signed_amount(const char *text, char mark, const char *currency, int minor_decimals,
                        struct signed_amount *amount, struct error *err) {
    int decimals = minor_decimals >= 0 ? 0 : currency ? currency_decimals(currency) : 2;
    if (currency != NULL && fnmatch("*[A-Z][A-Z][A-Z]*", text, 0) == 0 && *text != '#' &&
        strstr(text, currency) == NULL)
        return FAIL(err, CAUSE_INPUT, "the amount \"%.40s\" is not in %s", text, currency);
    char plain[AMOUNT_TEXT_SIZE];
    struct amount *size = &amount->size;
    amount->is_negative = cell_sign(text) == SIGN_NEGATIVE;
    if (cell_amount(text, mark, decimals, size, err) &&
        (minor_decimals < 0 ||
         ((amount_fits(size, 0) || FAIL(err, CAUSE_INPUT, "is not in minor units")) &&
          amount_parse(amount_format(size, plain), minor_decimals, size, err))))
        return true;
    error_wrap(err, "\"%.40s\"", text);
    return false;
}

/* %y comes first, since %Y would take 26 for a year of antiquity. */
static const struct {
    const char *format;
    enum date_order order;
} date_formats[] = {
    {"%Y-%m-%d", DATES_OPEN},        {"%Y/%m/%d", DATES_OPEN},
    {"%Y.%m.%d", DATES_OPEN},        {"%d.%m.%y", DATES_OPEN},
    {"%d.%m.%Y", DATES_OPEN},        {"%d %b %Y", DATES_OPEN},
    {"%d-%b-%y", DATES_OPEN},        {"%d-%b-%Y", DATES_OPEN},
    {"%b %d, %Y", DATES_OPEN},       {"%b %d %Y", DATES_OPEN},
    {"%a, %d %b %Y", DATES_OPEN},    {"%a, %b %d, %Y", DATES_OPEN},
    {"%d/%m/%y", DATES_DAY_FIRST},   {"%d/%m/%Y", DATES_DAY_FIRST},
    {"%d-%m-%y", DATES_DAY_FIRST},   {"%d-%m-%Y", DATES_DAY_FIRST},
    {"%m/%d/%y", DATES_MONTH_FIRST}, {"%m/%d/%Y", DATES_MONTH_FIRST},
    {"%m-%d-%y", DATES_MONTH_FIRST}, {"%m-%d-%Y", DATES_MONTH_FIRST},
};

bool cell_offset(const char *text, int64_t *offset_s) {
    const char *rest = text_after(text, "UTC");
    rest = rest ? rest : text_after(text, "GMT");
    *offset_s = 0;
    if (text_equal(rest, ""))
        return true;
    rest = rest ? rest : text;
    if ((*rest == '+' || *rest == '-') && isdigit((unsigned char)rest[1]) && rest[2] == '\0') {
        *offset_s = (int64_t)(rest[1] - '0') * (*rest == '-' ? -3600 : 3600);
        return true;
    }
    struct tm zone = {0};
    bool ok = text_equal(strptime(rest, "%z", &zone), "");
    *offset_s = zone.tm_gmtoff;
    return ok;
}

static bool take_time(const char *at, struct moment *moment) {
    static const struct {
        const char *format;
        int64_t span_s;
    } formats[] = {{"%I:%M:%S %p", 1}, {"%I:%M %p", 60}, {"%H:%M:%S", 1}, {"%H:%M", 60}};
    for (size_t i = 0; i < COUNT(formats); i++) {
        struct tm time = {0};
        const char *rest = strptime(at, formats[i].format, &time);
        if (rest == NULL)
            continue;
        rest += *rest == '.' ? 1 + strspn(rest + 1, digits) : 0;
        rest += strspn(rest, " ");
        int64_t offset_s = 0;
        moment->has_offset = *rest != '\0' && cell_offset(rest, &offset_s);
        moment->zone = *rest != '\0' && !moment->has_offset ? rest : NULL;
        if (moment->zone != NULL && (!isalpha((unsigned char)*rest) || strlen(rest) < 3))
            return false;
        moment->from += time.tm_hour * 3600 + time.tm_min * 60 + time.tm_sec - offset_s;
        moment->to = moment->from + formats[i].span_s;
        return true;
    }
    return false;
}

static bool read_date(const char *text, enum date_order order, struct moment *moment) {
    enum { UNIX_SECONDS_DIGITS = 10 };
    *moment = (struct moment){0};
    if (strlen(text) >= UNIX_SECONDS_DIGITS && text[strspn(text, digits)] == '\0' &&
        timestamp_parse(text, &moment->from)) {
        moment->to = moment->from + 1;
        moment->has_offset = true;
        return true;
    }
    for (size_t i = 0; i < COUNT(date_formats); i++) {
        struct tm date = {0};
        bool allowed = date_formats[i].order == DATES_OPEN || date_formats[i].order == order;
        const char *rest = allowed ? strptime(text, date_formats[i].format, &date) : NULL;
        int month = date.tm_mon;
        if (rest == NULL || isdigit((unsigned char)*rest) || date.tm_year <= 70)
            continue;
        moment->from = timegm(&date);
        moment->to = moment->from + DAY_S;
        /* timegm moves 31 April into May. */
        return date.tm_mon == month &&
               (*rest == '\0' || take_time(rest + strspn(rest, " ,T"), moment));
    }
    return false;
}

bool cell_time(const char *text, struct moment *moment, struct error *err) {
    moment->from -= moment->from % DAY_S;
    return take_time(text, moment) || FAIL(err, CAUSE_INPUT, "is not a time such as 14:30:00");
}

enum date_order cell_date_order(const char *text) {
    struct moment moment;
    bool day_first = read_date(text, DATES_DAY_FIRST, &moment),
         month_first = read_date(text, DATES_MONTH_FIRST, &moment);
    return day_first == month_first ? DATES_OPEN : day_first ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
}

bool cell_date(const char *text, enum date_order order, struct moment *moment, struct error *err) {
    struct moment other;
    if (!read_date(text, order == DATES_OPEN ? DATES_DAY_FIRST : order, moment))
        return FAIL(err, CAUSE_INPUT,
                    "is not a date%s; write it as 2026-01-31 12:00, or leave dates out with "
                    "--date-column none",
                    order == DATES_OPEN        ? ""
                    : order == DATES_DAY_FIRST ? " with the day first"
                                               : " with the month first");
    return order != DATES_OPEN ||
           (read_date(text, DATES_MONTH_FIRST, &other) && other.from == moment->from) ||
           FAIL(err, CAUSE_INPUT,
                "could have the day or the month first; say which with --dates dmy or --dates mdy");
}

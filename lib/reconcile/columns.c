#include "reconcile/columns.h"

#include <ctype.h>

/* Of a column's names, the first that the header has counts. */
static const struct {
    const char *flag;
    const char *names[10];
} kinds[CSV_COLUMNS] = {
    [CSV_ID] = {"id-column", {"payment id", "id", "transaction id"}},
    [CSV_INTENT] = {NULL, {"PaymentIntent ID", "payment intent"}},
    [CSV_STATUS] = {"status-column", {"status", "payment status"}},
    [CSV_AMOUNT] = {"amount-column", {"amount"}},
    [CSV_CURRENCY] = {"currency-column", {"currency"}},
    [CSV_REFUNDED] = {"refunded-column", {"amount refunded", "refunded amount"}},
    [CSV_ORDER] = {"order-column",
                   {"order_id (metadata)", "order id", "order", "client reference id"}},
    [CSV_DATE] = {"date-column",
                  {"paid at", "created date (UTC)", "created (UTC)", "created at", "created",
                   "date"}},
    [CSV_CAPTURED] = {NULL, {"captured"}},
    [CSV_MODE] = {NULL, {"mode"}},
};

const char *column_flag(enum column column) {
    return kinds[column].flag;
}

static const char *skip_marks(const char *at) {
    static const char *const wide[] = {"\xc2\xa0", "（", "）"};
    for (;;) {
        const char *rest =
            isspace((unsigned char)*at) || ispunct((unsigned char)*at) ? at + 1 : NULL;
        for (size_t i = 0; (*at & 0x80) && rest == NULL && i < COUNT(wide); i++)
            rest = text_after(at, wide[i]);
        if (rest == NULL)
            return at;
        at = rest;
    }
}

bool names_match(const char *a, const char *b) {
    for (;; a++, b++) {
        a = skip_marks(a);
        b = skip_marks(b);
        if (*a == '\0' || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return *a == *b;
    }
}

static int find_name(struct words header, const char *name, int from) {
    for (int place = from; place < (int)header.count; place++)
        if (names_match(header.items[place], name))
            return place;
    return -1;
}

static int find_column(const struct columns *columns, struct words header, enum column column) {
    const char *named = columns->named[column];
    if (named != NULL)
        return text_equal(named, "none") ? -1 : find_name(header, named, 0);
    if (column == CSV_INTENT && columns->named[CSV_ID] != NULL)
        return -1;
    int place = -1;
    for (const char *const *name = kinds[column].names; place < 0 && *name != NULL; name++)
        place = find_name(header, *name, 0);
    return place;
}

bool columns_recognise(const struct columns *columns, struct words row) {
    bool has_id = false, has_other = false;
    for (enum column column = 0; column < CSV_COLUMNS; column++)
        if (find_column(columns, row, column) >= 0)
            *(column == CSV_ID || column == CSV_INTENT ? &has_id : &has_other) = true;
    return has_id && has_other;
}

bool columns_place(struct columns *columns, struct words header, struct error *err) {
    columns->count = header.count;
    for (enum column column = 0; column < CSV_COLUMNS; column++) {
        const char *named = columns->named[column];
        int place = columns->places[column] = find_column(columns, header, column);
        if (place < 0 && named != NULL && !text_equal(named, "none"))
            return FAIL(err, CAUSE_INPUT, "there is no column \"%s\", which --%s names", named,
                        kinds[column].flag);
        if (place >= 0 && find_name(header, header.items[place], place + 1) >= 0)
            return FAIL(err, CAUSE_INPUT, "two columns are named \"%s\"; rename one",
                        header.items[place]);
    }
    return true;
}

const char *columns_cell(const struct columns *columns, struct words row, enum column column) {
    int place = columns->places[column];
    return place >= 0 && (size_t)place < row.count ? row.items[place] : "";
}

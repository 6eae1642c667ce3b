/* Amounts from a body and from a spreadsheet. What is read must write itself as the same amount. */
#include "document/cell.h"
#include "fuzz.h"

static void check_round_trip(const struct amount *amount) {
    char text[AMOUNT_TEXT_SIZE];
    struct amount again;
    bool ok = amount_parse(amount_format(amount, text), 0, &again, &(struct error){0});
    assert(ok && amount_compare(amount, &again) == 0);
}

static void fuzz(struct arena *arena, struct span input) {
    (void)arena;
    struct amount amount, other;
    struct error err;
    for (int shift = -3; shift <= 18; shift += 7)
        if (amount_parse(input.data, shift, &amount, &err))
            check_round_trip(&amount);
    if (cell_amount(input.data, 0, 2, &amount, &err)) {
        check_round_trip(&amount);
        /* What passes for unambiguous has no second reading. */
        for (const char *mark = ".,"; *mark != '\0'; mark++)
            if (cell_amount(input.data, *mark, 2, &other, &err))
                assert(amount_compare(&amount, &other) == 0);
    }
}

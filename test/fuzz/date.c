/* Times from a body, a flag and a spreadsheet, and durations. */
#include "base/timestamp.h"
#include "document/cell.h"
#include "fuzz.h"

static void check_round_trip(int64_t unix_s) {
    char text[TIMESTAMP_SIZE];
    int64_t again;
    bool ok = timestamp_parse(timestamp_format(unix_s, text), &again);
    assert(ok && again == unix_s);
}

static void fuzz(struct arena *arena, struct span input) {
    (void)arena;
    int64_t seconds;
    struct moment moment;
    if (timestamp_parse(input.data, &seconds))
        check_round_trip(seconds);
    if (duration_parse(input.data, &seconds))
        assert(seconds >= 0);
    if (cell_date(input.data, cell_date_order(input.data), &moment, &(struct error){0})) {
        check_round_trip(moment.from);
        check_round_trip(moment.to);
    }
}

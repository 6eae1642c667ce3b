#include "report/listing.h"

#include "report/double_entries.h"
#include "report/query.h"

const char *const listing_names[LISTING_COUNT] = {
    [LISTING_LEDGER] = "ledger",         [LISTING_MESSAGES] = "messages",
    [LISTING_DELIVERIES] = "deliveries", [LISTING_FEES] = "fees",
    [LISTING_PAYOUTS] = "payouts",       [LISTING_JOURNAL] = "journal"};

bool listing_write(struct db *db, enum listing listing, struct listing_filter filter,
                   struct output output, struct error *err) {
    if (listing == LISTING_JOURNAL)
        return double_entries_write(db, filter.period, filter.declares, output, err);
    struct arena arena = {0};
    const char *name = listing != LISTING_LEDGER ? listing_names[listing]
                       : filter.by_occurred      ? "occurred"
                                                 : "booked";
    struct db_args args =
        DB_ARGS(filter.period.from, filter.period.to, output.format >= OUTPUT_EXCEL ? "t" : "f",
                filter.event_id, filter.account);
    if (listing >= LISTING_FEES)
        args.count -= 2;
    bool ok =
        output_query(db, query_text(arena_printf(&arena, "listing_%s", name)), args, output, err);
    arena_free(&arena);
    return ok;
}

#include "report/listing.h"

#define WITHIN(time)                                                                               \
    " WHERE ($1::timestamptz IS NULL OR " time " >= $1) AND ($2::timestamptz IS NULL OR " time     \
    " < $2)"

static const char *const queries[] = {
    [LISTING_LEDGER] =
        "SELECT id, paidonce.utc(booked_at) AS booked_at, paidonce.utc(occurred_at) AS occurred_at,"
        "  source, scope, event_id, kind, payment_id, order_id, account, amount, currency,"
        "  amount_basis, item_id"
        " FROM paidonce.ledger l" WITHIN("l.booked_at") "  AND ($3::text IS NULL OR event_id = $3) "
                                                        "AND ($4::text IS NULL OR account = $4)"
                                                        " ORDER BY id",
    [LISTING_MESSAGES] =
        "SELECT paidonce.utc(created_at) AS created_at, source, scope, message_id, account, status,"
        "  event_id, sender, recipient, text"
        " FROM paidonce.messages m" WITHIN(
            "m.created_at") "  AND ($3::text IS NULL OR (message_id, scope) IN"
                            "       (SELECT subject, scope FROM paidonce.event_log WHERE event_id "
                            "= $3))"
                            "  AND ($4::text IS NULL OR account = $4)"
                            " ORDER BY m.created_at, message_id",
    [LISTING_DELIVERIES] =
        "SELECT paidonce.utc(received_at) AS received_at, source, scope, event_id, event_type, via,"
        "  decision"
        " FROM paidonce.deliveries d" WITHIN(
            "d.received_at") "  AND ($3::text IS NULL OR event_id = $3)"
                             "  AND ($4::text IS NULL OR (event_id, scope) IN"
                             "       (SELECT event_id, scope FROM paidonce.event_log WHERE account "
                             "= $4))"
                             " ORDER BY d.received_at",
};

bool listing_export(struct db *db, enum listing listing, struct listing_filter filter,
                    struct export export, struct error *err) {
    return export_query(db, queries[listing],
                        DB_ARGS(filter.from, filter.to, filter.event_id, filter.account), export,
                        err);
}

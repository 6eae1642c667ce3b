/* What the rows of an export state, as webhooks would: events, and lines of fees and payouts. */
#ifndef PROVIDER_EXPORT_ROW_EVENTS_H
#define PROVIDER_EXPORT_ROW_EVENTS_H

#include "provider_export/export_list.h"
#include "rules/event.h"

/* `fact` is that of the row's kind, or FACT_REFUND_TOTAL for what a payment's row has as refunded.
 * The same row gives the same event, whichever file it stands in. */
struct event export_row_event(struct arena *arena, const struct export_row *row, enum fact fact,
                              const char *order_prefix);

/* Takes some lines, which were made from the rows up to `rows_done`. */
typedef bool balance_lines_taker(void *user, struct balance_lines lines, size_t rows_done,
                                 struct error *err);

/* Makes a balance line of each row that has a fee or a payout, and hands them over in chunks. */
bool export_balance_lines(const struct export_list *list, balance_lines_taker *take, void *user,
                          struct error *err);

#endif

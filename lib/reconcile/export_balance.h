/* The fees and payouts of an export. */
#ifndef RECONCILE_EXPORT_BALANCE_H
#define RECONCILE_EXPORT_BALANCE_H

#include "provider_export/export_list.h"
#include "reconcile/reconciliation.h"

/* Stores a balance line for each row that has a fee or a payout, and counts those that are news in
 * run->balance_lines_changed. It can be cut off and run again. */
bool export_balance_store(struct reconciliation *run, const struct export_list *list,
                          struct error *err);

#endif

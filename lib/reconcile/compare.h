/* A provider's export against the stored ones. */
#ifndef RECONCILE_COMPARE_H
#define RECONCILE_COMPARE_H

#include "provider_export/export_list.h"
#include "reconcile/reconciliation.h"

/* Notes what is missing here, missing there, or differs. With run->apply it books what is missing
 * here, each in a transaction of its own, so that it can be cut off and run again. */
bool compare_export(struct reconciliation *run, const struct export_list *list, struct error *err);

/* Notes the shop's orders that stand as paid with no payment in the ledger, of any source. */
bool compare_orders(struct reconciliation *run, struct error *err);

#endif

/* Reconciliation by API: goes through the lists that a source's provider file names, in their
 * order. A run that applies keeps its place in the database after each page, so the next goes on
 * from there, unless it books history. */
#ifndef PROVIDER_API_LISTS_H
#define PROVIDER_API_LISTS_H

#include "reconcile/reconciliation.h"

/* For a person: from run->from, or else 30 days back, to the end. */
bool api_lists_reconcile(struct reconciliation *run, struct error *err);

/* For the poller: once a day, from a day before the last run, and for now only up to the deadline.
 */
bool api_lists_reconcile_if_due(struct reconciliation *run, int64_t deadline_ms, struct error *err);

#endif

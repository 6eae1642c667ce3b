/* Reconciliation by API: goes through the lists that a source's provider file names, in their
 * order. A run that applies keeps its place in the database after each page, so the next goes on
 * from there, unless it books history. */
#ifndef PROVIDER_API_LISTS_H
#define PROVIDER_API_LISTS_H

#include "reconcile/reconciliation.h"

/* Is told of a list that is left out. */
typedef void api_skip_listener(const char *list, int http_status, bool may_miss_money);

/* For a person: from run->from, or else 30 days back, to the end. */
bool api_lists_reconcile(struct reconciliation *run, api_skip_listener *tell_skipped,
                         struct error *err);

/* For the poller: once a day, from a day before the last run, and for now only up to the deadline.
 * `*has_gap` says that the API no longer reaches back to the last run. */
bool api_lists_reconcile_if_due(struct reconciliation *run, int64_t deadline_ms, bool *has_gap,
                                struct error *err);

#endif

/* The pieces of upkeep: what the poller does besides running jobs. upkeep.c says when. */
#ifndef POLLER_TASK_H
#define POLLER_TASK_H

#include "config/config.h"
#include "store/db.h"

struct task_context {
    const struct config *config;
    struct db *db;
    int64_t deadline_ms; /* when to leave the rest for the next time */
};

/* Does what is due, in a process of its own. Several pollers may run the same task at once, and it
 * may be killed at any point. */
typedef bool upkeep_task(const struct task_context *context, struct error *err);

/* After one item has failed: false if the next would too; else only tells the operator. */
bool task_carry_on(const struct error *err);

/* payment_tasks.c */
upkeep_task task_drain_spool;    /* applies and removes every spool file that can be */
upkeep_task task_match_payments; /* gives each waiting payment its order, if that exists by now */
upkeep_task task_retry_refused;  /* tries again the orders that the shop's database refused */
upkeep_task task_follow_orders;  /* judges anew the flagged payments whose orders have changed */

/* provider_tasks.c, for each source that has an api_key */
upkeep_task task_look_up;   /* fetches the objects that an event alone could not decide */
upkeep_task task_reconcile; /* the daily reconciliation, which books what never arrived */

/* watchdog.c */
upkeep_task
    task_watch; /* with watch_only: flags the orders on which the shop and the money differ */

/* alerts.c */
upkeep_task task_alert; /* tells when a condition starts, gets new items, or clears */

/* tidy_tasks.c */
upkeep_task task_summarise; /* the hourly sums behind `status`, `metrics` and the console */
upkeep_task task_forget;    /* what [retention] says to, in small batches */

#endif

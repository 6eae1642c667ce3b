#include "base/clock.h"
#include "intake/drain.h"
#include "poller/fault_log.h"
#include "poller/task.h"
#include "spool/spool.h"

/* For the first try at an order. One that is slower is left to task_retry_refused. */
enum { ORDER_TIMEOUT_MS = 4000 };

bool task_carry_on(const struct error *err) {
    if (error_is_outage(err))
        return false;
    fault_log_hourly(err);
    return true;
}

bool task_drain_spool(const struct task_context *context, struct error *err) {
    struct arena listing = {0}, arena = {0};
    struct intake intake = {context->config, context->db, &arena};
    struct spool_files files;
    bool ok = spool_list(&context->config->spool, &listing, &files, err);
    db_set_timeout(context->db, ORDER_TIMEOUT_MS);
    for (size_t i = 0; ok && i < files.count && clock_ms() < context->deadline_ms; i++) {
        ok = drain_file(intake, files.items[i].path, err) || task_carry_on(err);
        arena_free(&arena);
    }
    arena_free(&listing);
    spool_tidy(&context->config->spool);
    return ok;
}

/* `sql` lists the payments, by scope and id. */
static bool match_each(const struct task_context *context, const char *sql, int64_t timeout_ms,
                       struct error *err) {
    struct rows *found = db_query(context->db, sql, DB_NO_ARGS, err);
    bool ok = found != NULL;
    db_set_timeout(context->db, timeout_ms);
    for (int i = 0; ok && i < rows_count(found) && clock_ms() < context->deadline_ms; i++)
        ok = db_exec(context->db, "SELECT paidonce.payment_match($1, $2)",
                     DB_ARGS(rows_at(found, i, 0), rows_at(found, i, 1)), err) ||
             task_carry_on(err);
    rows_free(found);
    return ok;
}

bool task_match_payments(const struct task_context *context, struct error *err) {
    return match_each(context, "SELECT scope, payment_id FROM paidonce.orders_awaited()",
                      ORDER_TIMEOUT_MS, err);
}

bool task_retry_refused(const struct task_context *context, struct error *err) {
    return match_each(context, "SELECT * FROM paidonce.payments_refused()", DB_TIMEOUT_MS, err);
}

bool task_follow_orders(const struct task_context *context, struct error *err) {
    return match_each(context, "SELECT * FROM paidonce.payments_outdated()", ORDER_TIMEOUT_MS, err);
}

#include "base/clock.h"
#include "poller/task.h"

static bool sweep(const struct task_context *context, const char *function, int64_t age_s,
                  struct error *err) {
    struct arena arena = {0};
    const char *sql =
        arena_printf(&arena, "SELECT paidonce.%s(now() - make_interval(secs => $1))", function);
    struct db_args args = DB_ARGS(text_of_integer(&arena, age_s));
    const char *more = age_s > 0 ? "t" : "f";
    while (text_equal(more, "t") && clock_ms() < context->deadline_ms)
        more = db_value(context->db, &arena, sql, args, err);
    arena_free(&arena);
    return more != NULL;
}

bool task_summarise(const struct task_context *context, struct error *err) {
    enum { LONGEST_TRANSACTION_S = DB_LONG_TIMEOUT_MS / 1000 };
    return db_exec(context->db, "SELECT paidonce.summarise()", DB_NO_ARGS, err) &&
           sweep(context, "ledger_collect", LONGEST_TRANSACTION_S, err);
}

bool task_forget(const struct task_context *context, struct error *err) {
    const struct retention_config *retention = &context->config->retention;
    return sweep(context, "forget_attempt_output", retention->attempt_output_s, err) &&
           sweep(context, "forget_message_text", retention->message_text_s, err) &&
           sweep(context, "forget_bodies", retention->bodies_s, err) &&
           sweep(context, "forget_jobs", retention->jobs_s, err);
}

#include "actions/jobs.h"

static bool count_changed(struct action action, const char *sql, struct db_args args,
                          int64_t *count, struct error *err) {
    const char *text = db_value(action.db, action.arena, sql, args, err);
    return text != NULL && text_to_count(span_of(text), count);
}

bool action_retry(struct action action, const char *job, int64_t *count, struct error *err) {
    return count_changed(action,
                         "SELECT count(*) FROM paidonce.jobs_retry($1),"
                         " paidonce.action_log($2, $3, 'retry', job_subject, job_id)",
                         DB_ARGS(job, action.actor, action.reason), count, err);
}

bool action_cancel(struct action action, struct job_choice choice, int64_t *count,
                   struct error *err) {
    return count_changed(
        action,
        "SELECT count(*) FROM paidonce.jobs_cancel_by_hand($1, $2, $3),"
        " paidonce.action_log($4, $5, 'cancel', job_subject, job_id)",
        DB_ARGS(choice.job, choice.topic, choice.before, action.actor, action.reason), count, err);
}

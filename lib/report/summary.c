#include "report/summary.h"

bool chore_summarise(const struct chore_context *context, struct error *err) {
    return db_exec(context->db, "SELECT paidonce.summarise()", DB_NO_ARGS, err);
}

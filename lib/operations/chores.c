#include "operations/chores.h"

bool chore_alerts(const struct chore_context *context, struct error *err) {
    (void)context, (void)err;
    return true;
}

bool chore_retention(const struct chore_context *context, struct error *err) {
    (void)context, (void)err;
    return true;
}

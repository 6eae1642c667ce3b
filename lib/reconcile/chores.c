#include "reconcile/chores.h"

bool chore_look_up(const struct chore_context *context, struct error *err) {
    (void)context, (void)err;
    return true;
}

bool chore_reconcile(const struct chore_context *context, struct error *err) {
    (void)context, (void)err;
    return true;
}

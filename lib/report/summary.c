#include "report/summary.h"

bool chore_summarise(const struct chore_context *context, struct error *err) {
    (void)context, (void)err;
    return true;
}

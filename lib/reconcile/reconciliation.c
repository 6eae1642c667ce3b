#include "reconcile/reconciliation.h"

#include "base/progress.h"

bool reconciliation_mends(const char *kind) {
    return strstr(kind, "missing_here") != NULL;
}

void reconciliation_note(struct reconciliation *run, struct difference difference) {
    run->found++;
    run->booked += difference.decision != NULL;
    if (run->tell != NULL) {
        progress_clear();
        run->tell(run->user, &difference);
    }
}

#include "reconcile/reconciliation.h"

#include "base/progress.h"

void reconciliation_note(struct reconciliation *run, struct difference difference) {
    run->found++;
    run->booked += difference.decision != NULL;
    if (run->tell != NULL) {
        progress_clear();
        run->tell(run->user, &difference);
    }
}

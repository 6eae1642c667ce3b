/* What the word in a file's status column says about the money. */
#ifndef RECONCILE_STANDING_H
#define RECONCILE_STANDING_H

#include "base/text.h"

enum standing {
    STANDING_UNKNOWN,
    STANDING_UNPAID,
    STANDING_PAID,
    STANDING_PARTLY_REFUNDED,
    STANDING_REFUNDED
};

/* `paid` and `unpaid` are the operator's own words, which come first. */
enum standing standing_of(const char *word, struct words paid, struct words unpaid);

#endif

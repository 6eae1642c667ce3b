/* What the word in a file's status column says about the money. */
#ifndef RECONCILE_STATUS_H
#define RECONCILE_STATUS_H

#include "base/text.h"

enum status { STATUS_UNKNOWN, STATUS_UNPAID, STATUS_PAID, STATUS_REFUNDED };

/* `paid` and `unpaid` are the operator's own words, which come first. */
enum status status_read(const char *word, struct words paid, struct words unpaid);

#endif

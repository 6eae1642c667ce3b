/* For an API that lists nothing: asks it about each order that is still to be paid. */
#ifndef PROVIDER_API_ORDERS_H
#define PROVIDER_API_ORDERS_H

#include "provider_api/import.h"

/* Asks about the next few, and about only one if the deadline has passed. The pager's position is
 * the last order that was asked about. */
bool api_orders_turn(struct api_import *import, struct api_pager *orders, int64_t deadline_ms,
                     struct error *err);

#endif

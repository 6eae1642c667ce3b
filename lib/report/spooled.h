/* Looking for an id among the requests that have not reached the database yet. */
#ifndef REPORT_SPOOLED_H
#define REPORT_SPOOLED_H

#include "base/json.h"
#include "config/config.h"

/* Adds `spooled`: the source and `received_at` of each request that names one of the ids, in any
 * letter case. Adds `spool_unknown` if not all of the spool could be searched. */
void spooled_search(const struct config *config, struct words ids, struct json_object *result);

#endif

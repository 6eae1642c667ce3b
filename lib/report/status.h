/* How the installation is doing: the one reading behind `status`, `metrics`, alerts and the
 * console. */
#ifndef REPORT_STATUS_H
#define REPORT_STATUS_H

#include "base/json.h"
#include "config/config.h"
#include "store/db.h"

/* Adds to `status` the members that docs/operations.md lists. Those about this host's spool and
 * rejections are there even if it fails, which is when the database cannot be read. Counts stop at
 * `most`, unless that is NULL. */
bool status_read(struct db *db, const struct config *config, const char *most,
                 struct json_object *status, struct error *err);

#endif

/* The queries in queries/, which the commands and the console share. Each file names its
 * parameters. None needs more than the right to read. */
#ifndef REPORT_QUERY_H
#define REPORT_QUERY_H

#include "base/json.h"
#include "store/db.h"

/* By the file's name, which must exist. */
const char *query_text(const char *name);

/* Runs it, and adds its rows to `object` as an array under the query's name. */
bool query_into(struct db *db, const char *name, struct db_args args, struct json_object *object,
                struct error *err);

/* Runs one that gives a row at most, and adds that as an object under the query's name. */
bool query_one_into(struct db *db, const char *name, struct db_args args,
                    struct json_object *object, struct error *err);

/* Likewise, but adds the row's members to `object` itself. */
bool query_merge_into(struct db *db, const char *name, struct db_args args,
                      struct json_object *object, struct error *err);

enum { JOB_STATES = 5 };
extern const char *const job_states[JOB_STATES];

#endif

/* A long list, a page at a time. */
#ifndef CONSOLE_PAGING_H
#define CONSOLE_PAGING_H

#include "console/visit.h"

/* Where a long list goes on: the parameter `after`, which may be NULL. */
bool paging_cursor(struct visit *visit, const char **cursor, struct error *err);

/* For its query: one row more than is shown, which tells whether there is a next page. */
const char *paging_limit(struct visit *visit);

/* As query_into. If there is a next page, adds `next`: the column `key` of the last row shown or,
 * without a key, how many rows have been. */
bool paging_query(struct visit *visit, const char *name, struct db_args args, const char *key,
                  struct error *err);

#endif

/* The books as a journal for hledger. queries/journal.sql chooses the accounts. */
#ifndef REPORT_DOUBLE_ENTRIES_H
#define REPORT_DOUBLE_ENTRIES_H

#include "report/output.h"
#include "report/period.h"

/* Streams it, as ASCII: hledger refuses anything else unless its locale is set for that. With
 * `declares` it ends with its accounts and currencies. That is not the default, since hledger then
 * forgets how the books that include it write those currencies. */
bool double_entries_write(struct db *db, struct period period, bool declares, struct output output,
                          struct error *err);

#endif

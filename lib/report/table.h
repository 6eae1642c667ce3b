/* Rows for a terminal. Control characters in them are written out, never passed on. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "store/rows.h"

#include <stdio.h>

/* Aligned columns under their names. Columns that are NULL throughout are left out. */
void table_print(FILE *out, const struct rows *rows);

/* Untrusted text. */
void table_print_text(FILE *out, const char *text);

#endif

/* Rows for other programs, streamed in constant memory. */
#ifndef REPORT_EXPORT_H
#define REPORT_EXPORT_H

#include "store/db.h"

enum export_format {
    EXPORT_CSV, /* RFC 4180 with a header; text that a spreadsheet would run gets a ' before it */
    EXPORT_JSON_LINES, /* an object per row; decimals are text, so that they stay exact */
};

struct export {
    enum export_format format;
    bool (*write)(void *sink, struct span bytes); /* false stops the export */
    void *sink;
};

/* For export.write, with a FILE as the sink. */
bool export_to_file(void *file, struct span bytes);

bool export_query(struct db *db, const char *sql, struct db_args args, struct export export,
                  struct error *err);

/* One row as a JSON object, which the caller puts. */
struct json_object *export_row_json(const struct rows *rows, int row);

#endif

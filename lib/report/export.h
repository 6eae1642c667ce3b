/* Rows for other programs, streamed in constant memory. */
#ifndef REPORT_EXPORT_H
#define REPORT_EXPORT_H

#include "store/db.h"

enum export_format {
    /* RFC 4180 with a header. Text that a spreadsheet would run gets a ' before it. */
    EXPORT_CSV,
    /* An object per row. Decimals are text, so that they stay exact. */
    EXPORT_JSON_LINES,
    /* CSV with a byte-order mark, and a ' also before an id that Excel would take for a number. */
    EXPORT_EXCEL,
    /* Likewise with ; between cells, for where 1,50 is one and a half. */
    EXPORT_EXCEL_DECIMAL_COMMA,
};

struct export {
    enum export_format format;
    bool (*write)(void *sink, struct span bytes); /* false stops the export */
    void *sink;
};

/* For export.write, with a FILE as the sink. */
bool export_to_file(void *file, struct span bytes);

/* Writes the text, and empties it. */
bool export_flush(struct export export, struct buffer *text, struct error *err);

bool export_query(struct db *db, const char *sql, struct db_args args, struct export export,
                  struct error *err);

/* One row as a JSON object, which the caller puts. */
struct json_object *row_as_json(const struct rows *rows, int row);

#endif

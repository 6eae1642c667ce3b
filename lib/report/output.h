/* Rows for other programs, streamed in constant memory. */
#ifndef REPORT_OUTPUT_H
#define REPORT_OUTPUT_H

#include "store/db.h"

enum output_format {
    /* RFC 4180 with a header. Text that a spreadsheet would run gets a ' before it. */
    OUTPUT_CSV,
    /* An object per row. Decimals are text, so that they stay exact. */
    OUTPUT_JSON_LINES,
    /* CSV with a byte-order mark, and a ' also before an id that Excel would take for a number. */
    OUTPUT_EXCEL,
    /* Likewise with ; between cells, for where 1,50 is one and a half. */
    OUTPUT_EXCEL_DECIMAL_COMMA,
};

struct output {
    enum output_format format;
    bool (*write)(void *sink, struct span bytes); /* false stops the output */
    void *sink;
};

/* For output.write, with a FILE as the sink. */
bool output_to_file(void *file, struct span bytes);

/* Writes the text, and empties it. */
bool output_flush(struct output output, struct buffer *text, struct error *err);

bool output_query(struct db *db, const char *sql, struct db_args args, struct output output,
                  struct error *err);

/* One row as a JSON object, which the caller puts. */
struct json_object *row_as_json(const struct rows *rows, int row);

#endif

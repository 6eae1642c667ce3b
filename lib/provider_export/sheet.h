/* A CSV file as a spreadsheet or a dashboard saves it: a header somewhere near the top, then rows.
 */
#ifndef PROVIDER_EXPORT_SHEET_H
#define PROVIDER_EXPORT_SHEET_H

#include "base/error.h"
#include "base/text.h"

enum { SHEET_BYTES = 1024 * 1024 * 1024, SHEET_TITLE_LINES = 100, SHEET_COLUMNS = 1000 };

/* Cells are trimmed, and last until the next row. */
struct sheet_row {
    struct words cells;
    int64_t line; /* on which it starts */
    char separator;
};

struct sheet_reader {
    /* Tried on each of the first lines, split at each separator, until it holds. */
    bool (*is_header)(void *user, const struct sheet_row *row);
    /* The header, and then each row that is not empty. */
    bool (*take)(void *user, const struct sheet_row *row, struct error *err);
    void *user;
};

/* Makes `text`, which is in `encoding` or, if that is NULL, UTF-8, into UTF-8 without a byte-order
 * mark. What has to be converted goes into `room`, which the caller frees either way. */
bool sheet_decode(struct span *text, const char *encoding, struct buffer *room, struct error *err);

/* CAUSE_NOT_FOUND if no line is a header. Other errors are CAUSE_INPUT, and start with their line.
 */
bool sheet_read(struct span text, struct sheet_reader reader, struct error *err);

#endif

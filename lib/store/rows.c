#include "store/rows.h"

#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>

/* A struct rows is a PGresult under a name that needs no libpq header. */
static const PGresult *result(const struct rows *rows) {
    return (const PGresult *)rows;
}

int rows_count(const struct rows *rows) {
    return PQntuples(result(rows));
}

int rows_columns(const struct rows *rows) {
    return PQnfields(result(rows));
}

const char *rows_name(const struct rows *rows, int column) {
    return PQfname(result(rows), column);
}

const char *rows_at(const struct rows *rows, int row, int column) {
    return PQgetisnull(result(rows), row, column) ? NULL : PQgetvalue(result(rows), row, column);
}

const char *rows_text(const struct rows *rows, int row, const char *name) {
    int column = PQfnumber(result(rows), name);
    if (column < 0) { /* a slip in this program, which must not pass for NULL or 0 */
        fprintf(stderr, "paidonce: the query has no column %s\n", name);
        abort();
    }
    return rows_at(rows, row, column);
}

int64_t rows_integer(const struct rows *rows, int row, const char *name) {
    const char *text = rows_text(rows, row, name);
    return text ? strtoll(text, NULL, 10) : 0;
}

bool rows_boolean(const struct rows *rows, int row, const char *name) {
    const char *text = rows_text(rows, row, name);
    return text != NULL && *text == 't';
}

struct span rows_bytes(struct arena *arena, const struct rows *rows, int row, const char *name) {
    const char *text = rows_text(rows, row, name);
    size_t size = 0;
    char *bytes = memory_must(PQunescapeBytea((const unsigned char *)(text ? text : ""), &size));
    struct span copy = {arena_copy(arena, bytes, size), size};
    PQfreemem(bytes);
    return copy;
}

enum column_type rows_type(const struct rows *rows, int column) {
    enum { BOOL = 16, INT8 = 20, INT2 = 21, INT4 = 23, JSON = 114, NUMERIC = 1700, JSONB = 3802 };
    switch (PQftype(result(rows), column)) {
    case INT2:
    case INT4:
    case INT8:
        return COLUMN_INTEGER;
    case NUMERIC:
        return COLUMN_DECIMAL;
    case BOOL:
        return COLUMN_BOOLEAN;
    case JSON:
    case JSONB:
        return COLUMN_JSON;
    default:
        return COLUMN_TEXT;
    }
}

void rows_free(struct rows *rows) {
    PQclear((PGresult *)rows);
}

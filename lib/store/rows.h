/* The result of a query, as text. Everything that it hands out is borrowed until rows_free. */
#ifndef STORE_ROWS_H
#define STORE_ROWS_H

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct rows;

int rows_count(const struct rows *rows);
int rows_columns(const struct rows *rows);
const char *rows_name(const struct rows *rows, int column);

/* By position, and by the column's name, which must exist. NULL for SQL's NULL. */
const char *rows_at(const struct rows *rows, int row, int column);
const char *rows_text(const struct rows *rows, int row, const char *name);

/* SQL's NULL reads as 0, false and no bytes. rows_bytes decodes a bytea into the arena. */
int64_t rows_integer(const struct rows *rows, int row, const char *name);
bool rows_boolean(const struct rows *rows, int row, const char *name);
struct span rows_bytes(struct arena *arena, const struct rows *rows, int row, const char *name);

/* What the column's SQL type is to a reader. */
enum column_type { COLUMN_TEXT, COLUMN_INTEGER, COLUMN_DECIMAL, COLUMN_BOOLEAN, COLUMN_JSON };
enum column_type rows_type(const struct rows *rows, int column);

/* Takes NULL. */
void rows_free(struct rows *rows);

#endif

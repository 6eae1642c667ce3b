#include "report/table.h"

#include "base/text.h"

#include <stdlib.h>

enum { GAP = 2, WIDEST = 72 }; /* a longer cell pushes the rest of its line along */

void table_print_text(FILE *out, const char *text) {
    struct buffer printable = {0};
    text_add_printable(&printable, text);
    fputs(buffer_text(&printable), out);
    buffer_free(&printable);
}

/* Puts the cell, or for row -1 the heading, into `cell`, and returns its width in characters. */
static int read_cell(const struct rows *rows, int row, int column, struct buffer *cell) {
    const char *text = row < 0 ? rows_name(rows, column) : rows_at(rows, row, column);
    cell->size = 0;
    text_add_printable(cell, text ? text : "");
    int width = 0;
    for (size_t i = 0; i < cell->size; i++)
        width += (cell->data[i] & 0xc0) != 0x80;
    return width;
}

static int column_width(const struct rows *rows, int column, struct buffer *cell) {
    int widest = 0;
    for (int row = rows_count(rows) - 1; row >= (widest > 0 ? -1 : 0); row--) {
        int width = read_cell(rows, row, column, cell);
        widest = width > widest ? width : widest;
    }
    return widest < WIDEST ? widest : WIDEST;
}

void table_print(FILE *out, const struct rows *rows) {
    struct buffer cell = {0};
    int columns = rows_columns(rows);
    int *widths = memory_must(calloc((size_t)columns + 1, sizeof *widths));
    for (int column = 0; column < columns; column++)
        widths[column] = column_width(rows, column, &cell);

    for (int row = -1; row < rows_count(rows) && rows_count(rows) > 0; row++) {
        int owed = 0; /* spaces, written only if something follows them */
        for (int column = 0; column < columns; column++) {
            if (widths[column] == 0)
                continue;
            int spare = widths[column] - read_cell(rows, row, column, &cell);
            spare = spare > 0 ? spare : 0;
            enum column_type type = rows_type(rows, column);
            int before = type == COLUMN_INTEGER || type == COLUMN_DECIMAL ? spare : 0;
            owed += before;
            if (cell.size > 0) {
                fprintf(out, "%*s%s", owed, "", cell.data);
                owed = 0;
            }
            owed += spare - before + GAP;
        }
        fputc('\n', out);
    }
    free(widths);
    buffer_free(&cell);
}

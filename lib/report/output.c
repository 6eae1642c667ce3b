#include "report/output.h"

#include "base/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct progress {
    struct output output;
    struct buffer line;
    bool begun;
};

bool output_to_file(void *file, struct span bytes) {
    return fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
}

static struct json_object *cell_json(const char *text, enum column_type type) {
    switch (type) {
    case COLUMN_INTEGER:
        return json_object_new_int64(strtoll(text, NULL, 10));
    case COLUMN_BOOLEAN:
        return json_object_new_boolean(*text == 't');
    case COLUMN_JSON:
        return json_tokener_parse(text);
    default:
        return json_object_new_string(text);
    }
}

struct json_object *row_as_json(const struct rows *rows, int row) {
    struct json_object *object = memory_must(json_object_new_object());
    for (int column = 0; column < rows_columns(rows); column++) {
        const char *text = rows_at(rows, row, column);
        json_add_or_null(object, rows_name(rows, column),
                         text ? cell_json(text, rows_type(rows, column)) : NULL);
    }
    return object;
}

static bool looks_like_formula(const char *text) {
    const char *first = text + strspn(text, " \t\r\n");
    return *text == '\t' || *text == '\r' || (*first != '\0' && strchr("=+-@", *first) != NULL);
}

/* Whether Excel would drop its zeros, round it, or take it for a date: 007, 16 digits, 1E5, 3-4. */
static bool looks_like_number(const char *text) {
    enum { DIGITS_SHOWN = 11 };
    size_t length = strlen(text), digits = strspn(text, "0123456789");
    if (digits == length)
        return digits > DIGITS_SHOWN || (digits > 1 && *text == '0');
    return digits > 0 && strspn(text, "0123456789.,:/-eE") == length;
}

static void add_csv_cell(struct buffer *line, const char *text, enum column_type type,
                         enum output_format format) {
    /* Also for ; and tab, at which some spreadsheets split a line whatever its separator. */
    bool quoted = strpbrk(text, ",;\t\"\r\n") != NULL;
    bool marked = type == COLUMN_TEXT &&
                  (looks_like_formula(text) || (format >= OUTPUT_EXCEL && looks_like_number(text)));
    buffer_add_text(line, quoted ? "\"" : "");
    buffer_add_text(line, marked ? "'" : "");
    size_t start = line->size;
    for (const char *quote; (quote = strchr(text, '"')) != NULL; text = quote + 1)
        buffer_printf(line, "%.*s\"\"", (int)(quote - text), text);
    buffer_add_text(line, text);
    buffer_add_text(line, quoted ? "\"" : "");
    char *point = type == COLUMN_DECIMAL && format == OUTPUT_EXCEL_DECIMAL_COMMA
                      ? strchr(line->data + start, '.')
                      : NULL;
    if (point != NULL)
        *point = ',';
}

static void add_csv_line(struct buffer *line, const struct rows *rows, bool header,
                         enum output_format format) {
    if (header && format >= OUTPUT_EXCEL)
        buffer_add_text(line, "\xef\xbb\xbf");
    for (int column = 0; column < rows_columns(rows); column++) {
        const char *text = header ? rows_name(rows, column) : rows_at(rows, 0, column);
        if (column > 0)
            buffer_add_text(line, format == OUTPUT_EXCEL_DECIMAL_COMMA ? ";" : ",");
        add_csv_cell(line, text ? text : "", rows_type(rows, column), format);
    }
    buffer_add_text(line, "\r\n");
}

bool output_flush(struct output output, struct buffer *text, struct error *err) {
    bool ok = output.write(output.sink, buffer_span(text));
    text->size = 0;
    return ok || FAIL(err, CAUSE_SYSTEM, "the export could not be written to its end");
}

static bool write_row(void *user, const struct rows *rows, struct error *err) {
    struct progress *progress = user;
    struct buffer *line = &progress->line;
    enum output_format format = progress->output.format;
    if (format != OUTPUT_JSON_LINES && !progress->begun)
        add_csv_line(line, rows, true, format);
    progress->begun = true;
    if (rows_count(rows) > 0 && format != OUTPUT_JSON_LINES) {
        add_csv_line(line, rows, false, format);
    } else if (rows_count(rows) > 0) {
        struct arena arena = {0};
        buffer_printf(line, "%s\n", json_finish(&arena, row_as_json(rows, 0)));
        arena_free(&arena);
    }
    return output_flush(progress->output, line, err);
}

bool output_query(struct db *db, const char *sql, struct db_args args, struct output output,
                  struct error *err) {
    struct progress progress = {.output = output};
    bool ok = db_stream(db, sql, args, write_row, &progress, err);
    buffer_free(&progress.line);
    return ok;
}

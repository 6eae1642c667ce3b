#include "provider_export/sheet.h"

#include <csv.h>
#include <iconv.h>
#include <inttypes.h>
#include <string.h>

/* With its end: LF, CRLF or a lone CR. */
static struct span take_line(struct span *text) {
    size_t size = 0;
    while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r')
        size++;
    size += size + 1 < text->size && text->data[size] == '\r' && text->data[size + 1] == '\n';
    size += size < text->size;
    struct span line = {text->data, size};
    *text = (struct span){text->data + size, text->size - size};
    return line;
}

/* False if it stops short of the end. */
static bool convert(iconv_t converter, struct span *text, struct buffer *room) {
    size_t left = 4 * text->size; /* what is not written to takes no memory */
    char *in = (char *)text->data, *start = buffer_reserve(room, left), *out = start;
    bool ok = iconv(converter, &in, &text->size, &out, &left) != (size_t)-1;
    iconv_close(converter);
    buffer_extend(room, (size_t)(out - start));
    *text = buffer_span(room);
    return ok;
}

bool sheet_decode(struct span *text, const char *encoding, struct buffer *room, struct error *err) {
    bool ok = true;
    if (encoding != NULL) {
        iconv_t converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)converter == -1)
            return FAIL(err, CAUSE_USAGE, "--encoding takes a name such as windows-1252 or UTF-16");
        ok = convert(converter, text, room);
    }
    if (ok && (text->size == 0 || text_is_utf8(*text))) {
        size_t mark = text->size >= 3 ? text_bom_size(text->data) : 0;
        *text = (struct span){text->data + mark, text->size - mark};
        return true;
    }
    int64_t line = 1;
    for (struct span rest = *text; rest.size > 0 && text_is_utf8(take_line(&rest));)
        line += rest.data[-1] == '\n' || rest.data[-1] == '\r';
    return FAIL(err, CAUSE_INPUT,
                "line %" PRId64 ": this is not %s text; save it as CSV in UTF-8, or name its "
                "encoding, as in --encoding windows-1252 or --encoding UTF-16",
                line, encoding ? encoding : "UTF-8");
}

struct parse {
    struct sheet_reader reader;
    struct buffer texts; /* of one row's cells, each with its NUL */
    const char *cells[SHEET_COLUMNS];
    struct sheet_row row;
    bool has_text, too_wide, ok;
    struct error *err;
};

static void end_cell(void *data, size_t size, void *user) {
    struct parse *parse = user;
    struct span text = size > 0 ? text_trim((struct span){data, size}) : span_of("");
    parse->has_text |= text.size > 0;
    if (parse->row.cells.count < SHEET_COLUMNS) {
        buffer_add(&parse->texts, text.data, text.size);
        buffer_add(&parse->texts, "", 1);
        parse->row.cells.count++;
    } else {
        parse->too_wide |= text.size > 0;
    }
}

static void end_row(int terminator, void *user) {
    (void)terminator;
    struct parse *parse = user;
    const char *text = parse->texts.data;
    for (size_t i = 0; i < parse->row.cells.count; i++, text += strlen(text) + 1)
        parse->cells[i] = text;
    parse->row.cells.items = parse->cells;
    if (parse->ok && parse->too_wide)
        parse->ok = FAIL(parse->err, CAUSE_TOO_LARGE, "has more than %d columns", SHEET_COLUMNS);
    if (parse->ok && parse->has_text)
        parse->ok = parse->reader.take(parse->reader.user, &parse->row, parse->err);
    parse->texts.size = 0;
    parse->row = (struct sheet_row){.separator = parse->row.separator,
                                    .line = parse->ok ? 0 : parse->row.line};
    parse->has_text = false;
}

/* Line by line, since libcsv does not count them. */
static bool parse_rows(struct span text, int64_t line, char separator, struct sheet_reader reader,
                       struct error *err) {
    struct parse parse = {.reader = reader, .row.separator = separator, .ok = true, .err = err};
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)separator);
    bool quotes_pair = true;
    for (; parse.ok && quotes_pair && text.size > 0; line++) {
        struct span piece = take_line(&text);
        parse.row.line = parse.row.line ? parse.row.line : line;
        quotes_pair =
            csv_parse(&parser, piece.data, piece.size, end_cell, end_row, &parse) == piece.size;
    }
    if (parse.ok && !(quotes_pair && csv_fini(&parser, end_cell, end_row, &parse) == 0))
        parse.ok = FAIL(err, CAUSE_INPUT,
                        "a double quote is never closed, or stands within a cell; put the cell in "
                        "quotes, and double those in it");
    if (!parse.ok)
        error_wrap(err, "line %" PRId64, parse.row.line);
    csv_free(&parser);
    buffer_free(&parse.texts);
    return parse.ok;
}

struct trial {
    struct sheet_reader reader;
    bool found;
};

static bool try_header(void *user, const struct sheet_row *row, struct error *err) {
    (void)err;
    struct trial *trial = user;
    trial->found = trial->reader.is_header(trial->reader.user, row);
    return true;
}

bool sheet_read(struct span text, struct sheet_reader reader, struct error *err) {
    static const char separators[] = ",;\t|";
    struct span rest = text;
    for (int64_t line = 1; line <= SHEET_TITLE_LINES && rest.size > 0; line++) {
        struct span from_here = rest, candidate = take_line(&rest);
        for (const char *separator = separators; *separator != '\0'; separator++) {
            struct trial trial = {.reader = reader};
            bool is_read =
                parse_rows(candidate, line, *separator,
                           (struct sheet_reader){.take = try_header, .user = &trial}, err);
            if (!is_read && err->cause == CAUSE_TOO_LARGE)
                return false;
            if (trial.found)
                return parse_rows(from_here, line, *separator, reader, err);
        }
    }
    return FAIL(err, CAUSE_NOT_FOUND, "there is no header in the first %d lines",
                SHEET_TITLE_LINES);
}

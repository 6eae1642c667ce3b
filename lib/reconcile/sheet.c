#include "reconcile/sheet.h"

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

static int64_t last_line(struct span text) {
    int64_t line = 1;
    for (size_t i = 0; i < text.size; i++)
        line += text.data[i] == '\n';
    return line;
}

bool sheet_decode(struct span bytes, const char *encoding, struct buffer *text, struct error *err) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return FAIL(err, CAUSE_USAGE, "--encoding takes a name such as windows-1252 or UTF-16");
    size_t room = 4 * bytes.size; /* what is not written to takes no memory */
    char *in = (char *)bytes.data, *start = buffer_reserve(text, room), *out = start;
    bool ok = iconv(converter, &in, &bytes.size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    const char *nul = memchr(start, '\0', (size_t)(out - start));
    buffer_extend(text, (size_t)((nul ? nul : out) - start));
    if (!ok || nul != NULL)
        return FAIL(err, CAUSE_INPUT,
                    "line %" PRId64 ": this is not %s text; save it as CSV in UTF-8, or name its "
                    "encoding, as in --encoding windows-1252 or --encoding UTF-16",
                    last_line(buffer_span(text)), encoding);
    size_t mark = text_bom_size(text->data);
    text->size -= mark;
    memmove(text->data, text->data + mark, text->size + 1);
    return true;
}

struct parse {
    struct sheet_reader reader;
    struct arena arena; /* of one row */
    struct sheet_row row;
    bool has_text, too_wide, ok;
    struct error *err;
};

static void end_cell(void *data, size_t size, void *user) {
    struct parse *parse = user;
    struct span text = text_trim((struct span){size > 0 ? data : "", size});
    parse->has_text |= text.size > 0;
    if (parse->row.cells.count < SHEET_COLUMNS)
        *ARENA_PUSH(&parse->arena, parse->row.cells) =
            arena_copy(&parse->arena, text.data, text.size);
    else
        parse->too_wide |= text.size > 0;
}

static void end_row(int terminator, void *user) {
    (void)terminator;
    struct parse *parse = user;
    if (parse->ok && parse->too_wide)
        parse->ok = FAIL(parse->err, CAUSE_INPUT, "has more than %d columns", SHEET_COLUMNS);
    if (parse->ok && parse->has_text)
        parse->ok = parse->reader.take(parse->reader.user, &parse->row, parse->err);
    arena_free(&parse->arena);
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
    arena_free(&parse.arena);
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
            parse_rows(candidate, line, *separator,
                       (struct sheet_reader){.take = try_header, .user = &trial}, err);
            if (trial.found)
                return parse_rows(from_here, line, *separator, reader, err);
        }
    }
    return FAIL(err, CAUSE_NOT_FOUND, "there is no header in the first %d lines",
                SHEET_TITLE_LINES);
}

#include "base/ini_file.h"

#include "base/text.h"

#include <ini.h>
#include <string.h>

struct parser {
    struct arena *arena;
    const char *path;
    struct span rest;
    int line;
    struct ini_file *file;
    const char *fault; /* the first one, on `line`: it ends the parse */
};

/* inih cuts long section names short and hides empty sections, so headers are read here. */
static const char *open_section(struct parser *parser, struct span line) {
    if (line.data[line.size - 1] != ']')
        return "a section header must end in ]; comments stand on their own lines";
    struct arena *arena = parser->arena;
    struct words words = text_split(arena, arena_copy(arena, line.data + 1, line.size - 2), " \t");
    if (words.count == 0 || words.count > 2)
        return "write a section header as [kind] or [kind name], with no space in the name";
    struct ini_section section = {.path = parser->path,
                                  .kind = text_lowered(arena, span_of(words.items[0])),
                                  .name = words.count > 1 ? words.items[1] : NULL,
                                  .line = parser->line};
    for (size_t i = 0; i < parser->file->count; i++) {
        const struct ini_section *other = &parser->file->items[i];
        if (text_equal(other->kind, section.kind) && text_equal(other->name, section.name))
            return arena_printf(arena, "this section already began on line %d; join the two",
                                other->line);
    }
    *ARENA_PUSH(arena, *parser->file) = section;
    return NULL;
}

static char *next_line(char *out, int room, void *stream) {
    struct parser *parser = stream;
    if (parser->fault != NULL || parser->rest.size == 0)
        return NULL;
    const char *end = memchr(parser->rest.data, '\n', parser->rest.size);
    size_t size = end ? (size_t)(end - parser->rest.data) + 1 : parser->rest.size;
    struct span line = text_trim((struct span){parser->rest.data, size});
    parser->rest = (struct span){parser->rest.data + size, parser->rest.size - size};
    parser->line++;

    out[0] = '\0';
    bool comment = line.size == 0 || line.data[0] == '#' || line.data[0] == ';';
    if (memchr(line.data, '\0', line.size) != NULL || (!comment && !text_is_utf8(line)))
        parser->fault = "this is not UTF-8 text; save the file as UTF-8";
    else if (memchr(line.data, '\r', line.size) != NULL)
        parser->fault = "a line ends in a lone CR; save the file with Unix or Windows line ends";
    else if (line.size > INI_LINE_BYTES || line.size >= (size_t)room)
        parser->fault = "the line is longer than 8192 bytes; shorten it";
    else if (!comment && line.data[0] == '[')
        parser->fault = open_section(parser, line);
    else if (!comment)
        ((char *)memcpy(out, line.data, line.size))[line.size] = '\0';
    return parser->fault ? NULL : out;
}

static int add_entry(void *user, const char *section, const char *key, const char *value) {
    (void)section;
    struct parser *parser = user;
    if (parser->file->count == 0) {
        parser->fault = "a setting stands before any section; put its [section] line above it";
        return 1;
    }
    *ARENA_PUSH(parser->arena, parser->file->items[parser->file->count - 1].entries) =
        (struct ini_entry){.key = text_lowered(parser->arena, text_trim(span_of(key))),
                           .value = text_trimmed(parser->arena, span_of(value)),
                           .line = parser->line};
    return 1;
}

bool ini_file_parse(struct arena *arena, const char *path, struct span text, struct ini_file *file,
                    struct error *err) {
    *file = (struct ini_file){0};
    struct parser parser = {.arena = arena, .path = path, .rest = text, .file = file};
    ini_max_line = INI_LINE_BYTES + 3;
    ini_allow_inline_comments = false; /* a secret may hold " ;" */
    ini_allow_multiline = false;
    int bad_line = ini_parse_stream(next_line, &parser, add_entry, &parser);
    if (bad_line != 0)
        return FAIL(err, CAUSE_CONFIG,
                    "%s:%d: expected key = value on one line; a comment starts with #", path,
                    bad_line);
    if (parser.fault != NULL)
        return FAIL(err, CAUSE_CONFIG, "%s:%d: %s", path, parser.line, parser.fault);
    return true;
}

const struct ini_entry *ini_find(const struct ini_section *section, const char *key) {
    for (size_t i = 0; i < section->entries.count; i++)
        if (text_equal(section->entries.items[i].key, key))
            return &section->entries.items[i];
    return NULL;
}

void ini_locate_entry(struct error *err, const struct ini_section *section,
                      const struct ini_entry *entry) {
    err->cause = CAUSE_CONFIG;
    error_wrap(err, "%s:%d: [%s%s%s]%s%s", section->path, entry->line, section->kind,
               section->name ? " " : "", section->name ? section->name : "", entry->key ? " " : "",
               entry->key ? entry->key : "");
}

void ini_locate(struct error *err, const struct ini_section *section, const char *key) {
    const struct ini_entry *entry = ini_find(section, key);
    ini_locate_entry(err, section,
                     entry ? entry : &(struct ini_entry){.key = key, .line = section->line});
}

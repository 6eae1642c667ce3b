#include "base/ini_file.h"

#include "base/text.h"

#include <string.h>

struct parser {
    struct arena *arena;
    const char *path;
    int line;
    struct ini_file *file;
};

static bool is_plain_setting(const char *line) {
    size_t word = strspn(line, "abcdefghijklmnopqrstuvwxyz_"), gap = strspn(line + word, " \t");
    return gap > 0 && line[word + gap] == '=';
}

/* Each of the next three returns what is wrong with the line, or NULL. */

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

static const char *add_entry(struct parser *parser, struct span line) {
    const char *text = span_copy(parser->arena, line).data, *sign = strpbrk(text, "=:");
    if (sign == NULL)
        return "expected key = value on one line; a comment starts with #";
    if (parser->file->count == 0)
        return "a setting stands before any section; put its [section] line above it";
    struct span key = text_trim((struct span){text, (size_t)(sign - text)});
    *ARENA_PUSH(parser->arena, parser->file->items[parser->file->count - 1].entries) =
        (struct ini_entry){.key = text_lowered(parser->arena, key),
                           .value = text_trim(span_of(sign + 1)).data,
                           .line = parser->line,
                           .is_plain = is_plain_setting(text)};
    return NULL;
}

/* A comment takes a whole line, since a secret may hold " ;". */
static const char *read_line(struct parser *parser, struct span line) {
    bool comment = line.size == 0 || line.data[0] == '#' || line.data[0] == ';';
    if (memchr(line.data, '\0', line.size) != NULL || (!comment && !text_is_utf8(line)))
        return "this is not UTF-8 text; save the file as UTF-8";
    if (memchr(line.data, '\r', line.size) != NULL)
        return "a line ends in a lone CR; save the file with Unix or Windows line ends";
    if (line.size > INI_LINE_BYTES)
        return "the line is longer than 8192 bytes; shorten it";
    return comment               ? NULL
           : line.data[0] == '[' ? open_section(parser, line)
                                 : add_entry(parser, line);
}

bool ini_file_parse(struct arena *arena, const char *path, struct span text, struct ini_file *file,
                    struct error *err) {
    *file = (struct ini_file){0};
    for (struct parser parser = {arena, path, 1, file}; text.size > 0; parser.line++) {
        const char *end = memchr(text.data, '\n', text.size);
        size_t size = end ? (size_t)(end - text.data) + 1 : text.size;
        const char *fault = read_line(&parser, text_trim((struct span){text.data, size}));
        if (fault != NULL)
            return FAIL(err, CAUSE_CONFIG, "%s:%d: %s", path, parser.line, fault);
        text = (struct span){text.data + size, text.size - size};
    }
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

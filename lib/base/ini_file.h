/* An INI file as sections and entries that know their line. */
#ifndef BASE_INI_FILE_H
#define BASE_INI_FILE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

enum { INI_LINE_BYTES = 8192, INI_FILE_BYTES = 1024 * 1024 };

struct ini_entry {
    const char *key; /* in lower case */
    const char *value;
    int line;
    bool is_plain; /* written as `word = ...`, so the key is no part of a secret gone astray */
};

struct ini_section {
    const char *path;
    const char *kind; /* "source" in [source shop], in lower case */
    const char *name; /* "shop", or NULL */
    int line;
    struct {
        struct ini_entry *items;
        size_t count;
    } entries;
};

struct ini_file {
    struct ini_section *items;
    size_t count;
};

/* Parses `text` into the arena. `path` is for messages and must outlive the result. A section that
 * appears twice is an error. */
bool ini_file_parse(struct arena *arena, const char *path, struct span text, struct ini_file *file,
                    struct error *err);

/* The first entry with that key, or NULL. */
const struct ini_entry *ini_find(const struct ini_section *section, const char *key);

/* Turns `err` into a CAUSE_CONFIG that starts with "path:line: [section] key". The line is that of
 * the key where the section has it. `key` may be NULL. */
void ini_locate(struct error *err, const struct ini_section *section, const char *key);
void ini_locate_entry(struct error *err, const struct ini_section *section,
                      const struct ini_entry *entry);

#define INI_FAIL(err, section, key, ...)                                                           \
    (error_set(err, CAUSE_CONFIG, __VA_ARGS__), ini_locate(err, section, key), false)

#endif

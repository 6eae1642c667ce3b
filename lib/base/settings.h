/* Fills a struct from an INI section, by a table of its settings. */
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include "base/ini_file.h"
#include "base/text.h"

#include <stddef.h>

/* What a reader may need besides its value. */
struct settings_context {
    struct arena *arena;
    const char *folder;   /* that relative paths start from */
    bool without_secrets; /* leave secrets unread */
    /* Told of every further file just before it is read. May be NULL. */
    void (*will_read)(void *owner, const char *path);
    void *owner;
};

/* Stores `value` at `target`, or says what is wrong with it, without quoting it. */
typedef bool setting_reader(const struct settings_context *context, const char *value, void *target,
                            struct error *err);

enum {
    SETTING_REQUIRED = 1,
    SETTING_REPEATS = 2,
    SETTING_MAY_BE_EMPTY = 4,
    SETTING_KEEPS_QUOTES = 8,  /* else quotes around the whole value are dropped */
    SETTING_FREE_TEXT = 16,    /* else " #" and " ;" are taken for a misplaced comment */
    SETTING_NAMES_A_FILE = 32, /* an error within that file needs no example of this setting */
};

/* A table of these ends in a row without a key. */
struct setting {
    const char *key; /* public: never renamed */
    setting_reader *read;
    size_t offset;
    const char *example; /* a good value, shown as the remedy */
    unsigned flags;
};

/* Applies every entry of the section to `target`. Any error is a located CAUSE_CONFIG. */
bool settings_apply(const struct settings_context *context, const struct ini_section *section,
                    const struct setting *table, void *target, struct error *err);

/* Finds `value` among names, in any letter case. The error lists them. */
bool settings_choose(const char *value, const char *const *names, size_t count, size_t *index,
                     struct error *err);

/* Reads a file that settings come from into the arena, without any byte-order mark. Refuses one
 * that others can write to. */
bool settings_read_file(const struct settings_context *context, const char *path, struct span *text,
                        struct error *err);

/* The same for the file that a setting's value names. An error quotes the value only if that file
 * exists, since it may be a secret under the wrong key. */
bool settings_read_named_file(const struct settings_context *context, const char *value,
                              const char **path, struct span *text, struct error *err);

/* Readers, each with the type of its target. */
setting_reader setting_text;       /* const char *; NULL if empty */
setting_reader setting_path;       /* const char *, made absolute */
setting_reader setting_url;        /* const char * that starts with http:// or https:// */
setting_reader setting_words;      /* struct words, from a list with commas */
setting_reader setting_flag;       /* bool */
setting_reader setting_minor_unit; /* bool, from major or minor */
setting_reader setting_count;      /* int64_t, 1 to a million */
setting_reader setting_duration;   /* int64_t, in seconds, at least 1 */
setting_reader setting_size;       /* int64_t, in bytes, from 512, 64K, 1 MiB and the like */

#endif

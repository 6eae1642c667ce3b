#include "base/settings.h"

#include "base/file.h"
#include "base/timestamp.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *unquoted(struct arena *arena, const char *value) {
    size_t size = strlen(value);
    if (size >= 2 && (*value == '"' || *value == '\'') &&
        strchr(value + 1, *value) == value + size - 1)
        return arena_copy(arena, value + 1, size - 2);
    return value;
}

static bool has_comment(const char *value) {
    for (const char *at = value; (at = strpbrk(at, " \t")) != NULL; at++)
        if (at[1] == '#' || at[1] == ';')
            return true;
    return false;
}

static bool refuse_unknown(const struct ini_section *section, struct ini_entry entry,
                           const struct setting *table, struct error *err) {
    struct buffer known = {0};
    for (const struct setting *setting = table; setting->key != NULL; setting++)
        buffer_printf(&known, "%s%s", known.size ? ", " : "", setting->key);
    if (!entry.is_plain)
        entry.key = NULL;
    error_set(err, CAUSE_CONFIG, "unknown setting; this section takes %s", buffer_text(&known));
    ini_locate_entry(err, section, &entry);
    buffer_free(&known);
    return false;
}

static bool apply_entry(const struct settings_context *context, const struct ini_section *section,
                        const struct ini_entry *entry, const struct setting *setting, void *target,
                        struct error *err) {
    const char *value = setting->flags & SETTING_KEEPS_QUOTES
                            ? entry->value
                            : unquoted(context->arena, entry->value);
    const struct ini_entry *first = ini_find(section, entry->key);
    struct error fault;
    if (first != entry && !(setting->flags & SETTING_REPEATS))
        error_set(err, CAUSE_CONFIG, "already set on line %d; remove one of the two", first->line);
    else if (!(setting->flags & SETTING_FREE_TEXT) && has_comment(value))
        error_set(err, CAUSE_CONFIG, "a comment follows the value; move it to a line of its own");
    else if (*value == '\0' && !(setting->flags & SETTING_MAY_BE_EMPTY))
        error_set(err, CAUSE_CONFIG, "is empty; write, for example, %s = %s", setting->key,
                  setting->example);
    else if (setting->read(context, value, (char *)target + setting->offset, &fault))
        return true;
    else if (setting->flags & SETTING_NAMES_A_FILE)
        *err = fault;
    else
        error_set(err, CAUSE_CONFIG, "%s; write, for example, %s = %s", fault.detail, setting->key,
                  setting->example);
    ini_locate_entry(err, section, entry);
    return false;
}

bool settings_apply(const struct settings_context *context, const struct ini_section *section,
                    const struct setting *table, void *target, struct error *err) {
    for (size_t i = 0; i < section->entries.count; i++) {
        const struct ini_entry *entry = &section->entries.items[i];
        const struct setting *setting = table;
        while (setting->key != NULL && strcmp(setting->key, entry->key) != 0)
            setting++;
        if (setting->key == NULL)
            return refuse_unknown(section, *entry, table, err);
        if (!apply_entry(context, section, entry, setting, target, err))
            return false;
    }
    for (const struct setting *setting = table; setting->key != NULL; setting++)
        if ((setting->flags & SETTING_REQUIRED) && ini_find(section, setting->key) == NULL)
            return INI_FAIL(err, section, setting->key, "is missing; add, for example, %s = %s",
                            setting->key, setting->example);
    return true;
}

bool settings_choose(const char *value, const char *const *names, size_t count, size_t *index,
                     struct error *err) {
    for (*index = 0; *index < count; ++*index)
        if (strcasecmp(value, names[*index]) == 0)
            return true;
    struct buffer list = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", names[i]);
    error_set(err, CAUSE_CONFIG, "must be %s", buffer_text(&list));
    buffer_free(&list);
    return false;
}

bool settings_read_file(const struct settings_context *context, const char *path, struct span *text,
                        struct error *err) {
    if (context->will_read != NULL)
        context->will_read(context->owner, path);
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & S_IWOTH))
        return FAIL(err, CAUSE_CONFIG, "%s: others can write to it; run chmod o-w on it", path);
    struct buffer content = {0};
    bool ok = file_read(path, INI_FILE_BYTES, &content, err);
    size_t mark = text_bom_size(buffer_text(&content));
    text->size = content.size - mark;
    text->data = arena_copy(context->arena, buffer_text(&content) + mark, text->size);
    buffer_free(&content);
    if (!ok)
        err->cause = CAUSE_CONFIG;
    return ok;
}

bool settings_read_named_file(const struct settings_context *context, const char *value,
                              const char **path, struct span *text, struct error *err) {
    if (!setting_path(context, value, path, err))
        return false;
    if (settings_read_file(context, *path, text, err))
        return true;
    if (access(*path, F_OK) != 0)
        error_set(err, CAUSE_CONFIG, "names no file that can be read (%s)", strerror(errno));
    return false;
}

bool setting_text(const struct settings_context *context, const char *value, void *target,
                  struct error *err) {
    (void)context, (void)err;
    *(const char **)target = *value != '\0' ? value : NULL;
    return true;
}

bool setting_path(const struct settings_context *context, const char *value, void *target,
                  struct error *err) {
    if (*value == '~')
        return FAIL(err, CAUSE_CONFIG, "~ is not expanded here, so spell the folder out");
    *(const char **)target =
        *value == '/' ? value : arena_printf(context->arena, "%s/%s", context->folder, value);
    return true;
}

bool setting_url(const struct settings_context *context, const char *value, void *target,
                 struct error *err) {
    const char *rest = text_after(value, "https://");
    rest = rest ? rest : text_after(value, "http://");
    if (rest == NULL || *rest == '\0' || strpbrk(rest, " \t") != NULL)
        return FAIL(err, CAUSE_CONFIG, "must be an http:// or https:// URL without spaces");
    return setting_text(context, value, target, err);
}

bool setting_words(const struct settings_context *context, const char *value, void *target,
                   struct error *err) {
    struct words *words = target;
    *words = text_split(context->arena, value, ",");
    for (size_t i = 0; i < words->count; i++)
        words->items[i] = unquoted(context->arena, words->items[i]);
    return words->count > 0 || *value == '\0' || FAIL(err, CAUSE_CONFIG, "lists nothing");
}

bool setting_flag(const struct settings_context *context, const char *value, void *target,
                  struct error *err) {
    (void)context;
    static const char *const names[] = {"no", "yes", "false", "true", "off", "on"};
    size_t index;
    if (!settings_choose(value, names, COUNT(names), &index, err))
        return false;
    *(bool *)target = index % 2 == 1;
    return true;
}

bool setting_minor_unit(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    (void)context;
    static const char *const names[] = {"major", "minor"};
    size_t index;
    if (!settings_choose(value, names, COUNT(names), &index, err))
        return false;
    *(bool *)target = index == 1;
    return true;
}

bool setting_count(const struct settings_context *context, const char *value, void *target,
                   struct error *err) {
    (void)context;
    int64_t *count = target;
    return (text_to_count(span_of(value), count) && *count >= 1 && *count <= 1000000) ||
           FAIL(err, CAUSE_CONFIG, "must be a whole number from 1 to 1000000");
}

bool setting_duration(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    (void)context;
    int64_t *seconds = target;
    return (duration_parse(value, seconds) && *seconds > 0) ||
           FAIL(err, CAUSE_CONFIG, "must be a whole number above 0 with a unit: s, m, h or d");
}

bool setting_size(const struct settings_context *context, const char *value, void *target,
                  struct error *err) {
    (void)context;
    static const char *const units[] = {"",  "B",  "bytes", "K", "KB", "KiB",
                                        "M", "MB", "MiB",   "G", "GB", "GiB"};
    size_t width = strspn(value, "0123456789"), unit;
    int64_t count;
    if (width > 9 || !text_to_count((struct span){value, width}, &count) || count == 0 ||
        !settings_choose(value + width + strspn(value + width, " "), units, COUNT(units), &unit,
                         err))
        return FAIL(err, CAUSE_CONFIG, "must be a whole number of bytes, KiB, MiB or GiB");
    *(int64_t *)target = count << (10 * (unit / 3));
    return true;
}

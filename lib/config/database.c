#include "config/database.h"

#include "config/environment.h"

#include <ctype.h>
#include <string.h>

static const char *const modes[] = {"live", "test"};

const char *database_mode(const struct database_config *database) {
    return modes[database->test_mode];
}

/* What follows the identifier at the start of `text`, or NULL if there is none. */
static const char *after_identifier(const char *text) {
    const char *at = text;
    if (*at != '"') {
        while (isalpha((unsigned char)*at) || *at == '_' || (unsigned char)*at >= 0x80 ||
               (at > text && (isdigit((unsigned char)*at) || *at == '$')))
            at++;
        return at > text ? at : NULL;
    }
    while (at != NULL && *at == '"') { /* a doubled quote reads as two quoted runs */
        at = strchr(at + 1, '"');
        at += at != NULL;
    }
    return at != NULL && at - text > 2 ? at : NULL;
}

static bool accept_name(const char *value, const char *rest, void *target, struct error *err) {
    if (rest == NULL || *rest != '\0')
        return FAIL(err, CAUSE_CONFIG,
                    "is not an SQL name: put double quotes around one with spaces or signs");
    *(const char **)target = value;
    return true;
}

bool setting_identifier(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    (void)context;
    return accept_name(value, after_identifier(value), target, err);
}

bool setting_qualified_name(const struct settings_context *context, const char *value, void *target,
                            struct error *err) {
    (void)context;
    const char *rest = after_identifier(value);
    return accept_name(value, rest && *rest == '.' ? after_identifier(rest + 1) : rest, target,
                       err);
}

/* The schema's name also goes into string literals, function bodies and format() templates. */
static bool read_schema(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    if (strpbrk(value, "'$\\%") != NULL)
        return FAIL(err, CAUSE_CONFIG, "may not hold ', $, \\ or %%");
    return setting_identifier(context, value, target, err);
}

static bool read_mode(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    (void)context;
    size_t index;
    if (!settings_choose(value, modes, COUNT(modes), &index, err))
        return false;
    *(bool *)target = index == 1;
    return true;
}

const struct database_config database_defaults = {.schema = "paidonce"};

#define AT(member) offsetof(struct database_config, member)
const struct setting database_settings[] = {
    {"url", setting_text, AT(url), "postgresql://shop@localhost/shop", 0},
    {"url_env", setting_from_environment, AT(url), "DATABASE_URL", 0},
    {"schema", read_schema, AT(schema), "paidonce", SETTING_KEEPS_QUOTES},
    {"mode", read_mode, AT(test_mode), "live", 0},
    {"auto_migrate", setting_flag, AT(auto_migrate), "yes", 0},
    {0},
};

bool database_check(const struct database_config *database, struct error *err) {
    const struct ini_section *section = database->section;
    if (ini_find(section, "url") != NULL && ini_find(section, "url_env") != NULL)
        return INI_FAIL(err, section, "url_env", "takes the place of url; keep one");
    return database->url != NULL ||
           INI_FAIL(err, section, "url",
                    "is missing; add, for example, url = postgresql://shop@localhost/shop");
}

#include "config/environment.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_variable_name(const char *name) {
    const char *at = name;
    while (isalpha((unsigned char)*at) || *at == '_' || (at > name && isdigit((unsigned char)*at)))
        at++;
    return at > name && *at == '\0';
}

/* Only what looks like a name is quoted: anything else may be the secret itself. */
bool setting_from_environment(const struct settings_context *context, const char *value,
                              void *target, struct error *err) {
    if (!is_variable_name(value))
        return FAIL(err, CAUSE_CONFIG, "takes the name of a variable, without a $");
    const char *found = getenv(value);
    found = text_trimmed(context->arena, span_of(found ? found : ""));
    *(const char **)target = found;
    return *found != '\0' ||
           FAIL(err, CAUSE_CONFIG,
                "%s is not set for this program (cron and web servers pass few variables on)",
                value);
}

bool setting_variable_names(const struct settings_context *context, const char *value, void *target,
                            struct error *err) {
    struct words *names = target, more = text_split(context->arena, value, ", \t");
    for (size_t i = 0; i < more.count; i++) {
        if (!is_variable_name(more.items[i]))
            return FAIL(err, CAUSE_CONFIG,
                        "takes only the names of variables, without $ or values");
        if (!words_contain(*names, more.items[i]))
            *ARENA_PUSH(context->arena, *names) = more.items[i];
    }
    return true;
}

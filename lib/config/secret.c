#include "config/secret.h"

#include "signature/keys.h"

#include <stdlib.h>
#include <string.h>

static bool add(const struct settings_context *context, struct span text, struct words *secrets,
                struct error *err) {
    text = text_trim(text);
    if (text.size == 0)
        return FAIL(err, CAUSE_CONFIG, "the secret is empty, and anyone could sign with that");
    const char *secret = arena_copy(context->arena, text.data, text.size);
    if (!text_is_utf8(text) || strpbrk(secret, "\r\n") != NULL)
        return FAIL(err, CAUSE_CONFIG, "the secret must be one line of UTF-8 text");
    *ARENA_PUSH(context->arena, *secrets) = secret;
    return true;
}

bool secret_inline(const struct settings_context *context, const char *value, void *target,
                   struct error *err) {
    if ((*value == '"' || *value == '\'') && value[strlen(value) - 1] == *value)
        return FAIL(err, CAUSE_CONFIG,
                    "the quotes would be part of the secret: remove them, or use a file for a "
                    "secret that really has them");
    return context->without_secrets || add(context, span_of(value), target, err);
}

bool secret_from_file(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    const char *path;
    struct span text;
    return context->without_secrets ||
           (settings_read_named_file(context, value, &path, &text, err) &&
            add(context, text, target, err));
}

bool secret_from_environment(const struct settings_context *context, const char *value,
                             void *target, struct error *err) {
    if (context->without_secrets)
        return true;
    const char *secret = getenv(value);
    if (secret == NULL)
        return FAIL(err, CAUSE_CONFIG,
                    "the variable is not set for this program (cron and web servers pass few on)");
    return add(context, span_of(secret), target, err);
}

bool secrets_to_keys(const struct settings_context *context, const struct ini_section *section,
                     struct words secrets, const struct scheme *scheme, struct keys *keys,
                     struct error *err) {
    if (secrets.count == 0 && !context->without_secrets)
        return INI_FAIL(err, section, "secret",
                        "is missing; add secret, secret_file or secret_env");
    for (size_t i = 0, used = 0; i < section->entries.count && used < secrets.count; i++) {
        const struct ini_entry *entry = &section->entries.items[i];
        if (text_after(entry->key, "secret") != NULL &&
            !keys_add(context->arena, scheme, secrets.items[used++], keys, err)) {
            ini_locate_entry(err, section, entry);
            return false;
        }
    }
    return true;
}

#include "config/handler.h"

#include "config/database.h"
#include "config/environment.h"
#include "config/secret.h"
#include "config/source.h"

#include <string.h>

static bool read_concurrency(const struct settings_context *context, const char *value,
                             void *target, struct error *err) {
    return setting_count(context, value, target, err) &&
           (*(int64_t *)target <= OUTBOX_MAX_CONCURRENCY ||
            FAIL(err, CAUSE_CONFIG, "is above the limit of %d", OUTBOX_MAX_CONCURRENCY));
}

/* Splits at spaces, except within single or double quotes. Nothing else is special. */
static bool read_command(const struct settings_context *context, const char *value, void *target,
                         struct error *err) {
    struct words *argv = target;
    char *out = arena_alloc(context->arena, strlen(value) + 1);
    for (const char *at = value; *(at += strspn(at, " \t")) != '\0'; out++) {
        *ARENA_PUSH(context->arena, *argv) = out;
        char quote = '\0';
        for (; *at != '\0' && (quote != '\0' || strchr(" \t", *at) == NULL); at++)
            if (quote != '\0' ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote != '\0' ? '\0' : *at);
            else
                *out++ = *at;
        if (quote != '\0')
            return FAIL(err, CAUSE_CONFIG, "a quote is never closed");
    }
    *ARENA_PUSH(context->arena, *argv) = NULL;
    return (--argv->count > 0 && argv->items[0][0] == '/') ||
           FAIL(err, CAUSE_CONFIG, "must start with the program's absolute path");
}

#define AT(member) offsetof(struct handler, member)
static const struct setting settings[] = {
    {"topics", setting_topics, AT(topics), "order.paid", SETTING_REQUIRED},
    {"exec", read_command, AT(argv), "/home/shop/bin/ship --quiet", SETTING_KEEPS_QUOTES},
    {"env", setting_variable_names, AT(variables), "RAILS_ENV, DATABASE_URL", SETTING_REPEATS},
    {"url", setting_url, AT(url), "https://shop.example/paid", 0},
    {"sql", setting_qualified_name, AT(function), "public.ship", SETTING_KEEPS_QUOTES},
    SECRET_SETTINGS("secret", AT(secrets), SETTING_REPEATS),
    {"timeout", setting_duration, AT(timeout_s), "60s", 0},
    {"concurrency", read_concurrency, AT(concurrency), "2", 0},
    {0},
};

bool handler_read(const struct settings_context *context, const struct ini_section *section,
                  struct handler *handler, struct error *err) {
    *handler = (struct handler){.section = section, .name = section->name, .timeout_s = 60};
    if (!settings_apply(context, section, settings, handler, err))
        return false;
    if ((handler->argv.count > 0) + (handler->url != NULL) + (handler->function != NULL) != 1)
        return INI_FAIL(err, section, "exec", "set exactly one of exec, url and sql");
    if (handler->timeout_s > HANDLER_MAX_TIMEOUT_S)
        return INI_FAIL(err, section, "timeout", "is above the limit; set it to 24h or less");
    handler->kind = handler->url ? HANDLER_URL : handler->function ? HANDLER_SQL : HANDLER_EXEC;
    if (handler->kind != HANDLER_EXEC && handler->variables.count > 0)
        return INI_FAIL(err, section, "env", "only an exec handler has variables; remove it");
    if (handler->kind != HANDLER_URL)
        return handler->secrets.count == 0 ||
               INI_FAIL(err, section, "secret", "only a url handler is signed; remove it");
    struct scheme scheme = scheme_standard_webhooks();
    return secrets_to_keys(context, section, handler->secrets, &scheme, &handler->keys, err);
}

bool handler_takes(const struct handler *handler, const char *topic) {
    return patterns_match(handler->topics, topic);
}

/* With the backoff of paidonce.run_failed, 24 attempts span three days. */
const struct outbox_config outbox_defaults = {.concurrency = 4, .max_attempts = 24};

const struct setting outbox_settings[] = {
    {"concurrency", read_concurrency, offsetof(struct outbox_config, concurrency), "4", 0},
    {"max_attempts", setting_count, offsetof(struct outbox_config, max_attempts), "24", 0},
    {0},
};

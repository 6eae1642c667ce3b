#include "config/config.h"

#include "base/file.h"
#include "config/secret.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LEAST_TOKEN_SIZE = 24 };

static bool read_thresholds(const struct settings_context *context, const char *value, void *target,
                            struct error *err) {
    struct thresholds *thresholds = target;
    struct words pair = text_split(context->arena, value, " \t");
    struct threshold threshold;
    struct amount amount;
    bool negative = pair.count == 2 && pair.items[0][0] == '-';
    if (pair.count != 2 || !amount_parse(pair.items[0] + negative, 0, &amount, err) ||
        !currency_parse(pair.items[1], threshold.currency))
        return FAIL(err, CAUSE_CONFIG, "takes one amount, with a decimal point, and its currency");
    for (size_t i = 0; i < thresholds->count; i++)
        if (strcmp(thresholds->items[i].currency, threshold.currency) == 0)
            return FAIL(err, CAUSE_CONFIG, "this currency has a threshold already");
    threshold.amount = pair.items[0];
    *ARENA_PUSH(context->arena, *thresholds) = threshold;
    return true;
}

static bool read_log(const struct settings_context *context, const char *value, void *target,
                     struct error *err) {
    return setting_path(context, strcmp(value, "stderr") == 0 ? CONFIG_LOG_STDERR : value, target,
                        err);
}

#define AT(member) offsetof(struct config, member)
static const struct setting accounts_settings[] = {
    {"low_balance", read_thresholds, AT(low_balances), "5.00 USD", SETTING_REPEATS},
    {0},
};
static const struct setting http_settings[] = {
    {"max_body", setting_size, AT(http.max_body_bytes), "1 MiB", 0},
    {"log", read_log, AT(http.log), "/home/shop/paidonce.log", 0},
    {0},
};
static const struct setting api_settings[] = {
    SECRET_SETTINGS("token", AT(api_tokens), SETTING_REPEATS),
    {0},
};
static const struct setting spool_settings[] = {
    {"dir", setting_path, AT(spool.dir), "/var/spool/paidonce", 0},
    {"max_size", setting_size, AT(spool.max_bytes), "256 MiB", 0},
    {0},
};

/* The sections that have no name. */
static const struct {
    const char *kind;
    const struct setting *settings;
    size_t offset;
} sections[] = {
    {"database", database_settings, AT(database)},
    {"orders", orders_settings, AT(orders)},
    {"accounts", accounts_settings, 0},
    {"http", http_settings, 0},
    {"api", api_settings, 0},
    {"spool", spool_settings, 0},
    {"outbox", outbox_settings, AT(outbox)},
    {"alerts", alerts_settings, AT(alerts)},
    {"retention", retention_settings, AT(retention)},
    {"console", console_settings, AT(console)},
    {"books", books_settings, AT(books)},
};

static bool read_section(const struct settings_context *context, const struct ini_section *section,
                         struct config *config, struct error *err) {
    bool is_source = strcmp(section->kind, "source") == 0;
    if (is_source || strcmp(section->kind, "handler") == 0) {
        if (section->name == NULL)
            return INI_FAIL(err, section, NULL, "needs a name; write [%s shop]", section->kind);
        return is_source
                   ? source_read(context, section, ARENA_PUSH(&config->arena, config->sources), err)
                   : handler_read(context, section, ARENA_PUSH(&config->arena, config->handlers),
                                  err);
    }
    for (size_t i = 0; section->name == NULL && i < COUNT(sections); i++)
        if (strcmp(section->kind, sections[i].kind) == 0)
            return settings_apply(context, section, sections[i].settings,
                                  (char *)config + sections[i].offset, err);
    return INI_FAIL(
        err, section, NULL,
        "unknown section; use [database], [orders], [accounts], [http], [api], [spool], "
        "[outbox], [alerts], [retention], [console], [books], [source NAME] or [handler NAME]");
}

/* The section, or an empty one to blame. */
static const struct ini_section *section_of(struct config *config, struct ini_file file,
                                            const char *kind) {
    for (size_t i = 0; i < file.count; i++)
        if (strcmp(file.items[i].kind, kind) == 0)
            return &file.items[i];
    struct ini_section *empty = arena_alloc(&config->arena, sizeof *empty);
    *empty = (struct ini_section){.path = config->path, .kind = kind, .line = 1};
    return empty;
}

static bool check_shop(const struct config *config, struct error *err) {
    const struct source *shop = config_shop(config);
    if (shop == NULL)
        return true;
    if (!config->orders.watch_only || config->orders.table != NULL)
        return INI_FAIL(err, shop->section, "provider",
                        "is a shop, whose orders paidonce only watches; under [orders], write "
                        "watch_only = yes and name no table");
    for (const struct source *other = shop + 1;
         other < config->sources.items + config->sources.count; other++)
        if (other->provider.shop.section != NULL)
            return INI_FAIL(err, other->section, "provider",
                            "is a second shop, whose order numbers would mix with those of source "
                            "%s; give it a schema of its own",
                            shop->name);
    return true;
}

static bool check_whole(struct config *config, struct ini_file file, enum config_use use,
                        struct error *err) {
    config->database.section = section_of(config, file, "database");
    config->orders.section = section_of(config, file, "orders");
    if (!database_check(&config->database, err) ||
        !console_check(&config->console, section_of(config, file, "console"), err))
        return false;
    if (config->http.max_body_bytes > CONFIG_MAX_BODY_BYTES)
        return INI_FAIL(err, section_of(config, file, "http"), "max_body",
                        "is above the limit; set it to 64 MiB or less");
    for (size_t i = 0; i < config->api_tokens.count; i++)
        if (strlen(config->api_tokens.items[i]) < LEAST_TOKEN_SIZE)
            return INI_FAIL(err, section_of(config, file, "api"), "token",
                            "is too short, and could be guessed; use at least %d characters, as "
                            "from `openssl rand -hex 24`",
                            LEAST_TOKEN_SIZE);
    struct stat spool;
    if (stat(config->spool.dir, &spool) == 0 && (spool.st_mode & S_IWOTH))
        return INI_FAIL(err, section_of(config, file, "spool"), "dir",
                        "others can write to it, and so forge payments; run chmod o-w %s",
                        config->spool.dir);
    return orders_check(&config->orders, err) && check_shop(config, err) &&
           sources_check(config->sources.items, config->sources.count,
                         config->database.test_mode || use == CONFIG_WITH_ANY_SECRETS, err);
}

static void set_defaults(struct config *config, const char *folder) {
    config->database = database_defaults;
    config->orders = orders_defaults;
    config->console = console_defaults;
    config->outbox = outbox_defaults;
    config->alerts = alerts_defaults;
    config->retention = retention_defaults;
    config->http.max_body_bytes = 1024 * 1024;
    config->spool.dir = arena_printf(&config->arena, "%s/paidonce-spool", folder);
    config->spool.max_bytes = 256 * 1024 * 1024;
}

static bool read_config(struct config *config, const char *path, enum config_use use,
                        struct error *err) {
    watch_add(&config->watch, path);
    char *absolute = realpath(path, NULL);
    if (absolute == NULL)
        return FAIL(err, CAUSE_CONFIG, "%s: %s", path, strerror(errno));
    config->path = arena_text(&config->arena, absolute);
    free(absolute);

    struct settings_context context = {.arena = &config->arena,
                                       .folder = file_folder(&config->arena, config->path),
                                       .without_secrets = use == CONFIG_WITHOUT_SECRETS,
                                       .will_read = watch_add,
                                       .owner = &config->watch};
    set_defaults(config, context.folder);
    struct span text;
    struct ini_file file;
    if (!settings_read_file(&(struct settings_context){.arena = &config->arena}, config->path,
                            &text, err) ||
        !ini_file_parse(&config->arena, config->path, text, &file, err))
        return false;
    for (size_t i = 0; i < file.count; i++)
        if (!read_section(&context, &file.items[i], config, err))
            return false;
    return check_whole(config, file, use, err);
}

struct config *config_load(const char *path, enum config_use use, struct watch *tried,
                           struct error *err) {
    struct config *config = memory_must(calloc(1, sizeof *config));
    if (read_config(config, path, use, err))
        return config;
    config_reject(config, tried);
    return NULL;
}

void config_reject(struct config *config, struct watch *tried) {
    if (tried != NULL) {
        *tried = config->watch;
        config->watch = (struct watch){0};
    }
    config_free(config);
}

void config_free(struct config *config) {
    if (config == NULL)
        return;
    watch_free(&config->watch);
    arena_free(&config->arena);
    free(config);
}

const struct source *config_source(const struct config *config, const char *name) {
    for (size_t i = 0; i < config->sources.count; i++)
        if (strcmp(config->sources.items[i].name, name) == 0)
            return &config->sources.items[i];
    return NULL;
}

const struct source *config_source_of_scope(const struct config *config, const char *scope) {
    for (size_t i = 0; i < config->sources.count; i++)
        if (text_equal(config->sources.items[i].scope, scope))
            return &config->sources.items[i];
    return NULL;
}

const struct source *config_shop(const struct config *config) {
    for (size_t i = 0; i < config->sources.count; i++)
        if (config->sources.items[i].provider.shop.section != NULL)
            return &config->sources.items[i];
    return NULL;
}

bool config_handles(const struct config *config, const char *topic) {
    for (size_t i = 0; i < config->handlers.count; i++)
        if (handler_takes(&config->handlers.items[i], topic))
            return true;
    return false;
}

struct reading config_reading(const struct config *config, const struct source *source) {
    return (struct reading){&source->provider, config->database.test_mode, source->order_prefix,
                            source->forward,   source->subscriptions,      source->site_url};
}

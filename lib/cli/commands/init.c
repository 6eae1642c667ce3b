#include "base/encoding.h"
#include "base/file.h"
#include "cli/interview.h"
#include "cli/orders_interview.h"
#include "config/environment.h"
#include "config/locate.h"
#include "report/table.h"
#include "report/template.h"
#include "shop/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The answer $NAME stands for the URL in that variable, which then stays out of the file. */
static bool ask_url(const struct invocation *call, const char **url, const char **variable,
                    struct error *err) {
    *variable = command_flag(call, "database-env");
    if (command_flag(call, "database-file") != NULL) {
        if (!interview_secret(call, "database-file", "", url, err))
            return false;
    } else if (*variable == NULL) {
        *url = interview_ask(
            call, "database", "The database, as postgresql://user:password@host/name",
            interview_is_live(call) && getenv("DATABASE_URL") ? "$DATABASE_URL" : NULL);
        *variable = *url ? text_after(*url, "$") : NULL;
    }
    if (*variable != NULL)
        return setting_from_environment(&(struct settings_context){.arena = call->arena}, *variable,
                                        url, err);
    return *url != NULL ||
           FAIL(err, CAUSE_USAGE,
                "name the database with --database, --database-file or --database-env");
}

/* Fills `database`, and returns a connection that works and borrows it; or NULL. */
static struct db *open_database(const struct invocation *call, struct database_config *database,
                                struct json_object *answers, struct error *err) {
    const char *variable;
    struct db *db = ask_url(call, &database->url, &variable, err) ? db_open(database, err) : NULL;
    if (db == NULL)
        return NULL;
    db_skip_handshake(db);
    if (!db_exec(db, "SELECT", DB_NO_ARGS, err)) {
        db_close(db);
        return NULL;
    }
    json_add_text(answers, variable ? "url_env" : "url", variable ? variable : database->url);
    return db;
}

/* A person is led to test mode, which is where the guide goes on. Scripts keep live. */
static bool ask_mode(const struct invocation *call, struct json_object *answers,
                     struct error *err) {
    const char *mode = interview_answer(
        call, "mode",
        "The mode: test, in which made-up payments pay this database's orders, or live",
        interview_is_live(call) ? "test" : "live");
    mode = text_lowered(call->arena, span_of(mode));
    if (!text_equal(mode, "test") && !text_equal(mode, "live"))
        return FAIL(err, CAUSE_USAGE, "the mode is test or live; nothing was written");
    json_add_text(answers, "mode", mode);
    json_add_boolean(answers, "is_test", text_equal(mode, "test"));
    return true;
}

typedef bool question(const struct invocation *call, struct json_object *answers,
                      struct error *err);

/* Asks until the answer is good, if a person gives it. */
static bool insist(question *ask, const char *flag, const struct invocation *call,
                   struct json_object *answers, struct error *err) {
    while (!ask(call, answers, err))
        if (!interview_again(call, flag, err))
            return false;
    return true;
}

static bool ask_database(const struct invocation *call, struct json_object *answers,
                         struct error *err) {
    const char *flag = command_flag(call, "database-file")  ? "database-file"
                       : command_flag(call, "database-env") ? "database-env"
                                                            : "database";
    struct database_config database = database_defaults;
    database.section = &(struct ini_section){.path = "--database", .kind = "database", .line = 1};
    struct db *db;
    while ((db = open_database(call, &database, answers, err)) == NULL)
        if (!interview_again(call, flag, err))
            return false;
    bool ok =
        insist(ask_mode, "mode", call, answers, err) && orders_interview(call, db, answers, err);
    db_close(db);
    return ok;
}

/* What only real payments need is not asked for in test mode, though its flag is taken. */
static const char *ask_if_live(const struct invocation *call, struct json_object *answers,
                               const char *flag, const char *text) {
    return interview_ask(call, flag, json_member_integer(answers, "is_test") ? NULL : text, NULL);
}

/* The types in the rules are the provider's own only if it signs bodies. */
static void list_events(const struct invocation *call, const struct provider *provider,
                        struct json_object *answers) {
    for (size_t i = 0; i < provider->notices.count; i++)
        for (size_t j = 0; j < provider->notices.items[i].subscribe.count; j++)
            json_add_text(json_add_row(answers, "events"), "type",
                          provider->notices.items[i].subscribe.items[j]);
    if (provider->sends_all || !provider_trusts_any_body(provider))
        return;
    struct words types = {0};
    for (const struct rule *rule = provider->rules.items;
         rule < provider->rules.items + provider->rules.count; rule++)
        for (size_t i = 0;
             i < rule->types.count && rule->facts != 0 && rule->facts != BIT(FACT_LOOKUP); i++)
            if (!words_contain(types, rule->types.items[i]) &&
                !text_after(rule->types.items[i], API_TYPE_PREFIX))
                json_add_text(json_add_row(answers, "events"), "type",
                              *ARENA_PUSH(call->arena, types) = rule->types.items[i]);
}

/* In test mode, one that lets `send` play the provider until the real one is at hand; else NULL. */
static const char *made_up_secret(const struct invocation *call, const struct provider *provider,
                                  struct json_object *answers) {
    const char *secret = random_hex(call->arena);
    struct keys keys = {0};
    bool fits = json_member_integer(answers, "is_test") && provider->schemes.count > 0 &&
                !notice_rules_take_unsigned(provider->notices) &&
                keys_add(call->arena, provider->schemes.items, secret, &keys, &(struct error){0}) &&
                keys_can_sign(keys);
    json_add_boolean(answers, "secret_is_made_up", fits);
    return fits ? secret : NULL;
}

/* A source needs a secret unless its provider sends unsigned notices, and an api_key unless whole
 * bodies are signed for it. What it needs and is not given is left for the owner to add. */
static bool ask_keys(const struct invocation *call, const struct provider *provider,
                     struct json_object *answers, struct error *err) {
    const char *secret = NULL, *api_key = NULL;
    bool signs = provider->schemes.count > 0, fetches = provider->notices.count > 0;
    if (((signs || command_flag(call, "secret-file")) &&
         !interview_secret(
             call, "secret-file",
             arena_printf(call->arena, "Enter %s, if you have it already", provider->secret_name),
             &secret, err)) ||
        ((fetches || command_flag(call, "api-key-file")) &&
         !interview_secret(call, "api-key-file", "The API's key, if you have it already", &api_key,
                           err)))
        return false;
    secret = secret ? secret : made_up_secret(call, provider, answers);
    json_add_text(answers, "secret", secret);
    json_add_text(answers, "secret_name", provider->secret_name);
    json_add_text(answers, "api_key", api_key);
    json_add_boolean(answers, "signs", signs || secret != NULL);
    json_add_boolean(answers, "fetches", fetches || api_key != NULL);
    json_add_boolean(answers, "lacks_secret",
                     secret == NULL && !notice_rules_need_no_secret(provider->notices));
    json_add_boolean(answers, "lacks_api_key",
                     fetches && api_key == NULL && !(secret && provider_trusts_any_body(provider)));
    return true;
}

static bool ask_provider(const struct invocation *call, struct json_object *answers,
                         struct error *err) {
    const char *name =
        interview_ask(call, "provider", "The provider (see `paidonce providers`)", "stripe");
    const struct embedded_file *file = name ? provider_builtin(name) : NULL;
    if (file == NULL)
        return FAIL(err, CAUSE_USAGE, "--provider takes one that `paidonce providers` lists");
    json_add_text(answers, "provider", file->name);
    return true;
}

static bool signs_url(const struct provider *provider) {
    for (size_t i = 0; i < provider->schemes.count; i++)
        if (scheme_signs_url(&provider->schemes.items[i]))
            return true;
    return false;
}

static bool ask_api_url(const struct invocation *call, const struct provider *provider,
                        struct json_object *answers, struct error *err) {
    bool is_needed =
        json_member_text(answers, "api_key") != NULL && text_equal(provider->api.url, API_OWN_URL);
    const char *url = interview_ask(
        call, "api-url", is_needed ? "The address of your server or store there" : NULL, NULL);
    json_add_text(answers, "api_url", url);
    return url != NULL || !is_needed ||
           FAIL(err, CAUSE_USAGE,
                "the API of %s is at your own server or store; give its address with --api-url",
                provider->name);
}

static bool ask_source(const struct invocation *call, struct json_object *answers,
                       struct error *err) {
    const struct embedded_file *file = provider_builtin(json_member_text(answers, "provider"));
    struct provider provider;
    if (!provider_parse_builtin(call->arena, file, &provider, err))
        return false;
    if (provider.shop.section != NULL)
        return FAIL(err, CAUSE_USAGE,
                    "%s is a shop; name its payment provider here, and then add the shop as "
                    "docs/watchdog.md says",
                    file->name);
    const char *source = command_flag(call, "source") ? command_flag(call, "source") : file->name;
    const char *asked = "The public URL of the responder, as https://shop.example/hooks";
    const char *base = signs_url(&provider) ? interview_ask(call, "url", asked, NULL)
                                            : ask_if_live(call, answers, "url", asked);
    if (base == NULL && signs_url(&provider))
        return FAIL(err, CAUSE_USAGE,
                    "%s signs the URL that it posts to; give it, as in --url "
                    "https://shop.example/hooks",
                    file->name);
    json_add_text(answers, "source", source);
    json_add_text(answers, "setup", provider.setup);
    if (base != NULL)
        json_add_text(answers, "public_url",
                      arena_printf(call->arena, "%s%s%s", base,
                                   *base && base[strlen(base) - 1] == '/' ? "" : "/", source));
    if (text_equal(file->name, json_member_text(answers, "plugin_provider")))
        json_add_text(answers, "order_field", json_member_text(answers, "plugin_order_field"));

    list_events(call, &provider, answers);
    return ask_keys(call, &provider, answers, err) && ask_api_url(call, &provider, answers, err);
}

static bool ask_handler(const struct invocation *call, struct json_object *answers,
                        struct error *err) {
    const char *command = interview_ask(
        call, "exec", "The command that fulfils a paid order, as /home/shop/bin/ship", NULL);
    if (command != NULL && command[strspn(command, "\"'")] != '/')
        return FAIL(err, CAUSE_USAGE, "--exec must start with the program's absolute path");
    json_add_text(answers, "exec", command);
    return true;
}

static void ask_alerts(const struct invocation *call, struct json_object *answers) {
    char *program = realpath("/proc/self/exe", NULL);
    json_add_text(answers, "program", program ? program : "/usr/bin/paidonce");
    free(program);
    json_add_text(answers, "alert_mail",
                  ask_if_live(call, answers, "alert-mail", "The address to mail alerts to"));
}

static bool write_file(const char *path, struct json_object *answers, struct error *err) {
    struct buffer text = {0};
    template_render(template_plain(), "configuration", answers, &text);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && file_write_fd(fd, buffer_span(&text))) ||
              FAIL(err, CAUSE_SYSTEM, "%s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    buffer_free(&text);
    return ok;
}

static bool print_preview(const struct config *config, struct error *err) {
    struct rows *rows = survey_preview(config, err);
    if (rows == NULL)
        return false;
    puts(rows_count(rows) > 0
             ? "What the mapping makes of some of your orders:\n"
             : "There is no order to try the mapping on, or row-level security hides them all.");
    table_print(stdout, rows);
    putchar('\n');
    rows_free(rows);
    return true;
}

/* Reads it back, so that what is left behind is valid. */
static bool confirm_file(const struct invocation *call, const char *path,
                         struct json_object *answers, struct error *err) {
    bool lacks_key = json_member_integer(answers, "lacks_secret") ||
                     json_member_integer(answers, "lacks_api_key");
    struct config *config =
        config_load(path, lacks_key ? CONFIG_WITHOUT_SECRETS : CONFIG_WITH_SECRETS, NULL, err);
    if (config == NULL || (config->orders.table != NULL && !print_preview(config, err))) {
        config_free(config);
        unlink(path);
        error_wrap(err, "nothing was written");
        return false;
    }
    mkdir(config->spool.dir, 0700);
    json_add_text(answers, "path", config->path);
    const char *found = config_locate(call->arena, NULL, call->program, &(struct error){0});
    json_add_boolean(answers, "is_found",
                     text_equal(found, path) || text_equal(found, config->path));
    config_free(config);
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    const char *path =
        command_flag(call, "config") ? command_flag(call, "config") : getenv("PAIDONCE_CONFIG");
    path = path && *path ? path : "paidonce.ini";
    if (access(path, F_OK) == 0)
        return FAIL(err, CAUSE_USAGE, "%s exists; edit it, or name another file with --config",
                    path);
    struct json_object *answers = memory_must(json_object_new_object());
    json_add_text(answers, "spool", command_flag(call, "spool"));
    bool ok = ask_database(call, answers, err) &&
              insist(ask_provider, "provider", call, answers, err) &&
              ask_source(call, answers, err) && insist(ask_handler, "exec", call, answers, err);
    if (ok)
        ask_alerts(call, answers);
    ok = ok && write_file(path, answers, err) && confirm_file(call, path, answers, err);
    if (ok)
        template_print("next-steps", answers);
    json_object_put(answers);
    return ok;
}

static const struct flag flags[] = {
    {"database", "URL", "without a password, which others could see here"},
    {"database-file", "FILE", "or a file that holds the URL; - is standard input"},
    {"database-env", "NAME", "or a variable that holds it, such as DATABASE_URL"},
    {"mode", "MODE", "test or live (test is proposed on a terminal; else the default is live)"},
    {"provider", "NAME", "a built-in one (default stripe)"},
    {"source", "NAME", "the last segment of its URL (default: the provider's name)"},
    {"secret-file", "FILE", "that holds the webhook's secret; - is standard input"},
    {"api-key-file", "FILE", "likewise, the key of the provider's API"},
    {"api-url", "URL", "of that API, if it is at your own server or store"},
    {"url", "URL", "where the responder is served, such as https://shop.example/hooks"},
    {"exec", "COMMAND", "that fulfils a paid order"},
    {"alert-mail", "ADDRESS", "to which alerts are mailed"},
    {"spool", "FOLDER", "(default: paidonce-spool beside the configuration)"},
    {"table", "NAME", "of the orders; none for the built-in one"},
    {"id-column", "NAME", "this and the rest replace what is proposed; none leaves one out"},
    {"state-column", "NAME", "the order's state"},
    {"amount-column", "NAME", "its total"},
    {"amount-unit", "UNIT", "major or minor"},
    {"currency-column", "NAME", "its currency"},
    {"currency", "CODE", "of every order, where no column has it"},
    {"paid", "STATE", "of a paid order"},
    {"payable", "STATES", "from which an order may be paid, with commas between"},
    {"refunded", "STATE", "of an order that is refunded in full"},
    {"where", "SQL", "this and the next six are the settings of those names; the row is o"},
    {"paid-if", "SQL", "in place of a state column"},
    {"payable-if", "SQL", "a further condition for paying"},
    {"amount-sql", "SQL", "in place of a column with the total"},
    {"set-paid", "SQL", "further assignments"},
    {"set-refunded", "SQL", "likewise"},
    {"update", "yes|no", "with no, the order is only read"},
    {"yes", NULL, "ask nothing, even on a terminal, and refuse where it would have to guess"},
    {0},
};

const struct command command_init = {
    .usage =
        {.name = "init",
         .summary =
             "Look at the database, and write a configuration for its orders table.\n"
             "It writes --config, $PAIDONCE_CONFIG or ./paidonce.ini, and changes no database.",
         .flags = flags,
         .examples = "paidonce init\n"
                     "paidonce init --database postgresql:///shop --provider paddle --secret-file "
                     "- --url https://shop.example/hooks\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_NOTHING,
    .run = run,
};

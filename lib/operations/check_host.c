#include "operations/check.h"

#include "spool/spool.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_files(const struct config *config, struct findings *findings) {
    findings_add(findings, LEVEL_OK, "configuration", NULL, "%s is valid", config->path);
    for (const struct watched *file = config->watch.items;
         file < config->watch.items + config->watch.count; file++) {
        const char *suffix = strrchr(file->path, '.');
        bool is_provider_file = file > config->watch.items && text_equal(suffix, ".ini");
        if (!is_provider_file && (file->seen.st_mode & S_IROTH))
            findings_add(findings, LEVEL_FAILURE, "file_mode",
                         arena_printf(findings->arena, "chmod o= %s", file->path),
                         "every user of this machine can read %s", file->path);
    }
}

static void check_spool(const struct spool_config *spool, struct findings *findings) {
    struct spool_files files;
    const char *stranger = NULL;
    struct error err;
    if (access(spool->dir, R_OK | W_OK | X_OK) != 0 ||
        !spool_list(spool, findings->arena, &files, &err)) {
        const char *why = strerror(errno);
        findings_add(
            findings, LEVEL_FAILURE, "spool",
            "make that folder, with mode 0700, for the user of the responder and the poller",
            "%s: %s", spool->dir, why);
        return;
    }
    for (size_t i = 0; i < files.count; i++) {
        struct arena arena = {0};
        struct spooled request = {0};
        bool is_read = spool_read(&arena, files.items[i].path, &request, &err);
        if (request.config != NULL && !text_equal(request.tag, spool->tag))
            stranger = arena_text(findings->arena, request.config);
        if (!is_read && err.cause != CAUSE_NOT_FOUND)
            findings_add(findings, LEVEL_FAILURE, "spool",
                         "have the provider resend it, or reconcile; then remove the file", "%s",
                         err.detail);
        arena_free(&arena);
    }
    if (stranger != NULL)
        findings_add(
            findings, LEVEL_WARNING, "spool",
            "if that is another installation, run its own poller, and give it a [spool] dir",
            "requests in it were written under %s, for another database or mode", stranger);
    findings_add(findings, files.count > 0 ? LEVEL_WARNING : LEVEL_OK, "spool",
                 "run paidonce-outbox, which applies them or says why not",
                 "%s is writable; requests in it: %zu", spool->dir, files.count);
}

/* Whether a secret is the provider's, only a real webhook can show. */
static void check_secrets(const struct source *source, struct findings *findings) {
    for (size_t i = 0; i < source->secrets.count; i++) {
        const char *secret = source->secrets.items[i];
        if (strstr(secret, " #") != NULL || strstr(secret, " ;") != NULL)
            findings_add(findings, LEVEL_WARNING, "secret", "put any comment on a line of its own",
                         "a secret of %s seems to end in a comment, which counts as part of it",
                         source->name);
        if (patterns_match(source->provider.api_key_forms, secret))
            findings_add(findings, LEVEL_FAILURE, "secret", "replace it",
                         "a secret of %s is an API key, and not %s", source->name,
                         source->provider.secret_name);
    }
}

static void check_sources(const struct config *config, struct findings *findings) {
    if (config->sources.count == 0)
        findings_add(findings, LEVEL_WARNING, "source", "add a [source NAME] section",
                     "there is none, so every webhook gets 404");
    for (const struct source *source = config->sources.items;
         source < config->sources.items + config->sources.count; source++)
        if (source->api_keys.count > 0 && source->provider.api.url == NULL)
            findings_add(findings, LEVEL_WARNING, "source", "remove it, and reconcile with --csv",
                         "%s has an api_key, but its provider file has no [api]", source->name);
}

static void check_subscriptions(const struct source *source, struct findings *findings) {
    const struct rule *rival = subscription_rival_rule(&source->provider);
    if (rival != NULL)
        findings_add(
            findings, LEVEL_WARNING, "subscriptions",
            source->subscriptions
                ? "remove that rule, and have the provider send the events that "
                  "its page in docs/providers lists; `paidonce audit` shows what was booked twice"
                : "set subscriptions = yes for the source, and remove that rule",
            "[rule %s] of %s takes %s as a payment; %s", rival->section->name, source->name,
            rival->types.items[0],
            source->subscriptions
                ? "it is passed over for a subscription's invoice, whose money is booked once"
                : "an invoice's money can be booked a second time when its payment is reported");
}

static bool is_private(const char *url) {
    return text_after(url, "https://") || text_after(url, "http://127.") ||
           text_after(url, "http://localhost");
}

/* Whether the API takes the key, `probe` finds out. */
static void check_notices(const struct source *source, struct findings *findings) {
    const char *url = source->api_url ? source->api_url : source->provider.api.url;
    if (source->provider.notices.count == 0 || url == NULL)
        return;
    if (source->api_keys.count == 0)
        findings_add(findings, LEVEL_WARNING, "notices",
                     "add one, unless all its webhooks are signed whole",
                     "%s has no api_key, so what its notices name cannot be fetched", source->name);
    else
        findings_add(findings, is_private(url) ? LEVEL_OK : LEVEL_WARNING, "notices",
                     "use an https:// URL, or anyone on the way can make up payments",
                     "the poller fetches what those of %s name%s", source->name,
                     is_private(url) ? "" : ", without TLS");
}

/* What `paidonce mail` hands its mail to; NULL for any other command. */
static const char *sendmail_of(struct words argv) {
    const char *slash = strrchr(argv.items[0], '/');
    if (!text_equal(slash, "/paidonce") || argv.count < 2 || !text_equal(argv.items[1], "mail"))
        return NULL;
    for (size_t i = 2; i < argv.count; i++) {
        if (text_after(argv.items[i], "--sendmail=") != NULL)
            return text_after(argv.items[i], "--sendmail=");
        if (text_equal(argv.items[i - 1], "--sendmail"))
            return argv.items[i];
    }
    return HANDLER_SENDMAIL;
}

static void check_handler(const struct handler *handler, struct findings *findings) {
    struct stat status;
    if (handler->kind == HANDLER_URL) {
        findings_add(findings, is_private(handler->url) ? LEVEL_OK : LEVEL_WARNING, "handler",
                     "use an https:// URL", "%s calls a URL%s", handler->name,
                     is_private(handler->url) ? "" : " without TLS");
    } else if (handler->kind == HANDLER_EXEC) {
        const char *path = handler->argv.items[0], *sendmail = sendmail_of(handler->argv);
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, X_OK) != 0)
            findings_add(findings, LEVEL_FAILURE, "handler",
                         "correct the path, or run chmod +x on it", "%s cannot run %s",
                         handler->name, path);
        else if (status.st_mode & S_IWOTH)
            findings_add(findings, LEVEL_FAILURE, "handler", "run chmod o-w on it",
                         "anyone can change %s", path);
        else if (sendmail != NULL && access(sendmail, X_OK) != 0)
            findings_add(findings, LEVEL_FAILURE, "handler",
                         "install a mail server or msmtp-mta, or name yours with --sendmail",
                         "%s cannot send mail, since there is no %s", handler->name, sendmail);
        else
            findings_add(findings, LEVEL_OK, "handler", NULL, "%s can run %s", handler->name, path);
    }
}

void check_host(const struct config *config, struct findings *findings) {
    check_files(config, findings);
    check_spool(&config->spool, findings);
    check_sources(config, findings);
    for (size_t i = 0; i < config->sources.count; i++) {
        check_secrets(&config->sources.items[i], findings);
        check_subscriptions(&config->sources.items[i], findings);
        check_notices(&config->sources.items[i], findings);
    }
    for (size_t i = 0; i < config->handlers.count; i++)
        check_handler(&config->handlers.items[i], findings);
    if (config->orders.table != NULL && !config_handles(config, "order.paid"))
        findings_add(findings, LEVEL_WARNING, "handler",
                     "add a [handler NAME] section with topics = order.paid",
                     "orders are marked paid, but nothing fulfils them");
    if (!config_handles(config, "alert"))
        findings_add(findings, LEVEL_WARNING, "alerts",
                     "add a [handler NAME] section with topics = alert; `paidonce mail` mails them",
                     "no handler takes alerts, so they only go to the poller's standard error");
}

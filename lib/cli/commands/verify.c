#include "base/clock.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "cli/command.h"
#include "net/certificate_download.h"
#include "rules/request.h"
#include "signature/certificate.h"

#include <string.h>

static bool read_headers(const struct invocation *call, struct headers *headers,
                         struct error *err) {
    for (size_t i = 0; i < call->arguments.flags.count; i++) {
        const struct given_flag *flag = &call->arguments.flags.items[i];
        if (strcmp(flag->name, "header") != 0)
            continue;
        const char *colon = strchr(flag->value, ':');
        if (colon == NULL)
            return FAIL(err, CAUSE_USAGE, "--header takes 'Name: value'");
        *ARENA_PUSH(call->arena, *headers) = (struct header){
            text_trimmed(call->arena, (struct span){flag->value, (size_t)(colon - flag->value)}),
            text_trimmed(call->arena, span_of(colon + 1))};
    }
    return true;
}

static bool is_registered(struct arena *arena, const struct scheme *scheme,
                          const struct source *source, const char *url) {
    return scheme_part(scheme, PART_URL) != NULL
               ? text_equal(url, source->public_url)
               : text_equal(url_with_query(arena, url, NULL),
                            url_with_query(arena, source->public_url, NULL));
}

static bool read_chain(const struct invocation *call, const char *url, struct span *pem,
                       struct error *err) {
    if (command_flag(call, "certificate") == NULL)
        return certificate_download(call->arena, url, pem, err);
    struct buffer content = {0};
    bool ok = file_read(command_flag(call, "certificate"), CERTIFICATE_BYTES, &content, err);
    *pem = buffer_finish(call->arena, &content);
    return ok;
}

/* If the request names a certificate, checks that and puts its key in the message. */
static bool certify(const struct invocation *call, const struct source *source,
                    struct signed_message *message, int64_t now, struct error *err) {
    const struct scheme *scheme = schemes_choose(source->provider.schemes, message->headers);
    if (scheme == NULL || scheme->method != METHOD_CERTIFICATE)
        return true;
    const char *url = certificate_url(&scheme->certificate, message->headers,
                                      call->config->database.test_mode, err);
    struct span pem;
    struct certificate certificate;
    if (url == NULL || !read_chain(call, url, &pem, err) ||
        !certificate_check(call->arena, &scheme->certificate, pem, now, &certificate, err))
        return false;
    message->certified_key = certificate.public_key;
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    const struct source *source = command_source(call, err);
    if (source == NULL)
        return false;
    int64_t now = clock_unix();
    if (command_flag(call, "now") != NULL && !timestamp_parse(command_flag(call, "now"), &now))
        return FAIL(err, CAUSE_USAGE, "--now takes unix seconds");
    const char *url = command_flag(call, "url") ? command_flag(call, "url") : source->public_url;
    struct signed_message message = {.url = url, .query = url_query(call->arena, url)};
    if (!read_headers(call, &message.headers, err) || !command_body(call, &message.body, err) ||
        !certify(call, source, &message, now, err))
        return false;
    if (message.body.size == 0 && provider_takes_get(&source->provider, message.query))
        message.body = span_of(message.query);
    const struct scheme *scheme =
        provider_verify(&source->provider, source->keys, message, now, err);
    if (scheme == NULL)
        return false;
    puts(scheme->method == METHOD_TOKEN ? "The token is right. It signs nothing of the body."
                                        : "The signature holds.");
    if (scheme_signs_url(scheme) && !is_registered(call->arena, scheme, source, url))
        puts("But the responder checks it against the source's public_url, which differs.");
    return true;
}

const struct command command_verify = {
    .usage = {.name = "verify",
              .operands = "SOURCE < BODY",
              .least = 1,
              .most = 1,
              .summary = "Check a request's signature and clock, and say why if they fail.\n"
                         "Needs no database.",
              .flags =
                  (const struct flag[]){
                      {"header", "'NAME: VALUE'", "a header of the request; repeat for each"},
                      {"url", "URL", "the request's whole URL, with its query"},
                      {"certificate", "FILE",
                       "the one that the request names, which is otherwise fetched"},
                      {"now", "UNIX", "judge the clock as of this time"},
                      {0}},
              .examples = "paidonce verify shop --header 'Stripe-Signature: t=1790000000,v1=5e1f' "
                          "--now 1790000000 < body.json\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_ANY_SECRETS,
    .run = run,
};

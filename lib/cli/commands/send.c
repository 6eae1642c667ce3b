#include "base/clock.h"
#include "base/encoding.h"
#include "cli/send_plan.h"
#include "intake/keep.h"
#include "net/client.h"
#include "report/table.h"
#include "store/certificates.h"

enum { TIMEOUT_MS = 15000, ANSWER_BYTES = 1024, SAMPLE_KEY_LIFE_S = 300 };

/* Only the provider has its certificate's private key. So samples are signed with a new one, whose
 * public half the responders find in the database for a few minutes. */
static bool stand_in_for_certificate(const struct invocation *call, struct source *source,
                                     struct error *err) {
    const struct scheme *scheme = sample_scheme(&source->provider);
    if (source->keys.count == 0 || scheme->method != METHOD_CERTIFICATE)
        return true;
    struct certificate_search sample = {.url = arena_printf(call->arena, "%spaidonce-sample-%s",
                                                            scheme->certificate.urls.items[0],
                                                            random_hex(call->arena)),
                                        .name = scheme->certificate.name,
                                        .is_sample = true,
                                        .found.not_after = clock_unix() + SAMPLE_KEY_LIFE_S};
    struct key key = {
        .bytes = source->keys.items[0].bytes, .is_public = true, .certificate_url = sample.url};
    primitive_rsa_generate(call->arena, &key.private_key, &sample.found.public_key);
    source->keys = (struct keys){0};
    *ARENA_PUSH(call->arena, source->keys) = key;
    return certificates_keep(call->db, call->arena, &sample, err);
}

static void print_request(const struct signed_message *message) {
    for (size_t i = 0; i < message->headers.count; i++)
        printf("%s: %s\n", message->headers.items[i].name, message->headers.items[i].value);
    printf("\n%s", message->body.data);
    if (message->query != NULL)
        fprintf(stderr, "The URL's query is: %s\n", message->query);
}

static bool post(const struct invocation *call, const char *url,
                 const struct signed_message *message, struct error *err) {
    struct client_request request = {.url = url,
                                     .headers = message->headers,
                                     .body = message->body,
                                     .timeout_ms = TIMEOUT_MS,
                                     .limit_bytes = ANSWER_BYTES};
    struct client_answer answer;
    if (!client_call(call->arena, &request, &answer, err))
        return false;
    printf("%d ", answer.status);
    table_print_text(stdout, text_trimmed(call->arena, answer.body));
    putchar('\n');
    return answer.status == 200 || FAIL(err, CAUSE_NETWORK, "the answer was not 200");
}

/* Hands the body to what the responder calls once it has checked a signature. */
static bool apply(const struct invocation *call, const struct source *source,
                  const struct sample *sample, struct span body, struct error *err) {
    struct receipt receipt = {0};
    bool ok = intake_apply((struct intake){call->config, call->db, call->arena},
                           (struct arrival){.source = source, .via = VIA_WEBHOOK, .body = body},
                           sample->id, &receipt, err);
    for (size_t i = 0; i < receipt.committed; i++)
        printf("{\"decision\":\"%s\"}\n", receipt.decisions[i]);
    return ok;
}

static bool send_sample(const struct invocation *call, const struct source *source,
                        const struct sample *sample, const char *url, struct error *err) {
    struct signed_message message = {.url = source->public_url,
                                     .query = url_query(call->arena, url)};
    if (!sample_make(call->arena, config_reading(call->config, source), source->keys, sample,
                     &message, err))
        return false;
    if (command_flag(call, "direct") != NULL)
        return apply(call, source, sample, message.body, err);
    if (command_flag(call, "print") == NULL)
        return post(call, url_with_query(call->arena, url, message.query), &message, err);
    print_request(&message);
    return true;
}

static bool check_way(const struct invocation *call, const struct sample *first, const char *url,
                      struct error *err) {
    bool prints = command_flag(call, "print") != NULL,
         is_direct = command_flag(call, "direct") != NULL;
    if (is_direct && (prints || command_operand(call, 1) != NULL))
        return FAIL(err, CAUSE_USAGE, "--direct makes no request, so it takes no URL or --print");
    if (url == NULL && !prints && !is_direct)
        return FAIL(err, CAUSE_USAGE,
                    "name the URL, set public_url for this source, or add --direct");
    return prints || first->notice != NULL || call->config->database.test_mode ||
           command_flag(call, "live") != NULL ||
           FAIL(err, CAUSE_USAGE,
                "in live mode a sample is booked as real money, and its order is fulfilled; add "
                "--live if you mean that, or use `paidonce probe`, which moves none");
}

static bool run(struct invocation *call, struct error *err) {
    const struct source *configured = command_source(call, err);
    if (configured == NULL)
        return false;
    struct source signer = *configured;
    const char *url = command_operand(call, 1) ? command_operand(call, 1) : signer.public_url;
    struct samples samples;
    if ((command_flag(call, "direct") == NULL && !stand_in_for_certificate(call, &signer, err)) ||
        !send_plan(call, &signer, &samples, err) || !check_way(call, samples.items, url, err))
        return false;
    for (size_t i = 0; i < samples.count; i++) {
        fputs(command_flag(call, "print") && i > 0 ? "\n\n" : "", stdout);
        if (!send_sample(call, &signer, &samples.items[i], url, err))
            return false;
    }
    return true;
}

static const struct flag flags[] = {
    {"order", "ORDER", "the order to pay"},
    {"account", "ACCOUNT",
     "the prepaid account to top up or, if the provider only has messages, to write to"},
    {"story", "STORY",
     "paid (the default), failed, refunded, part-refunded, disputed, charged-back or dispute-won"},
    {"subscription", "REFERENCE", "play the life of a subscription with this reference"},
    {"until", "STEP", "stop it once it is paid, failed, renewed, cancelled or ended (the default)"},
    {"amount", "AMOUNT", "in major units (default 10.00)"},
    {"currency", "CODE", "(default EUR)"},
    {"id", "ID",
     "of the event and its payment; give the same again for a repeat or a later story; in a "
     "notice, the payment to "
     "fetch"},
    {"direct", NULL, "hand it straight to the database, with no web server"},
    {"live", NULL, "send although the installation is in live mode"},
    {"print", NULL, "print the signed request and do not send it"},
    {0},
};

const struct command command_send = {
    .usage =
        {.name = "send",
         .operands = "SOURCE [URL]",
         .least = 1,
         .most = 2,
         .summary = "Sign a sample payment as the provider would, and post it.\n"
                    "The URL defaults to the source's public_url.",
         .flags = flags,
         .examples =
             "paidonce send shop http://127.0.0.1:8080/hooks/shop --order A-1001 --amount 19.99\n"
             "paidonce send shop --direct --order A-1001 --id pi_1 --story refunded\n"
             "paidonce send shop --order A-1001 --print\n"
             "paidonce send shop --subscription user_42 --until renewed\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_SECRETS,
    .run = run,
};

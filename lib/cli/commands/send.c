#include "base/clock.h"
#include "base/encoding.h"
#include "cli/list_flags.h"
#include "net/client.h"
#include "report/table.h"
#include "sample/subscription_life.h"
#include "store/certificates.h"

enum { TIMEOUT_MS = 15000, ANSWER_BYTES = 1024, SAMPLE_KEY_LIFE_S = 300 };

static bool read_money(const struct invocation *call, struct sample *sample, struct error *err) {
    const char *amount = command_flag(call, "amount"), *currency = command_flag(call, "currency");
    char *code = arena_alloc(call->arena, CURRENCY_SIZE);
    sample->fields[FIELD_AMOUNT] = amount ? amount : "10.00";
    sample->fields[FIELD_CURRENCY] = code;
    if (!amount_parse(sample->fields[FIELD_AMOUNT], 0, &(struct amount){0}, err))
        return FAIL(err, CAUSE_USAGE, "--amount takes a decimal such as 19.99");
    return currency_parse(currency ? currency : "EUR", code) ||
           FAIL(err, CAUSE_USAGE, "--currency takes a code such as EUR");
}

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

static bool describe_life(const struct invocation *call, const struct source *source,
                          struct samples *samples, struct error *err) {
    const char *reference = command_flag(call, "subscription"), *id = command_flag(call, "id");
    const char *until;
    struct sample model = {.id = id ? id : arena_printf(call->arena, "sample_%s", reference),
                           .fields[FIELD_ORDER] = source_reference(call->arena, source, reference),
                           .now = clock_unix()};
    if (!source->subscriptions)
        return FAIL(err, CAUSE_USAGE, "source %s lacks subscriptions = yes", source->name);
    if (!command_choice(call, "until", life_steps, LIFE_STEPS, &until, err) ||
        !read_money(call, &model, err))
        return false;
    *samples = sample_life(call->arena, config_reading(call->config, source), source->keys,
                           source->public_url, model, until);
    return samples->count > 0 ||
           FAIL(err, CAUSE_USAGE, "no sample of a subscription can be signed for provider %s",
                source->provider.name);
}

static bool describe(const struct invocation *call, const struct source *source,
                     struct sample *sample, struct error *err) {
    const char *order = command_flag(call, "order"), *account = command_flag(call, "account");
    const char *id = command_flag(call, "id");
    if ((order == NULL) == (account == NULL))
        return FAIL(err, CAUSE_USAGE, "say what to pay, with --order, --account or --subscription");
    *sample = (struct sample){
        .rule = account ? provider_rule_for(&source->provider, FACT_CREDIT) : NULL,
        .id = id ? id : arena_printf(call->arena, "sample_%.16s", random_hex(call->arena)),
        .fields[FIELD_ACCOUNT] = account,
        .now = clock_unix()};
    if (order != NULL)
        sample->fields[FIELD_ORDER] = source_reference(call->arena, source, order);
    sample->rule = sample->rule ? sample->rule : provider_rule_for(&source->provider, FACT_PAID);
    if (sample->rule == NULL && account != NULL) {
        sample->rule = provider_rule_for(&source->provider, FACT_MESSAGE);
        sample->fields[FIELD_TEXT] = "A sample from paidonce send";
    }
    if (sample->rule == NULL ||
        sample->rule->fields[order ? FIELD_ORDER : FIELD_ACCOUNT].count == 0)
        return FAIL(err, CAUSE_USAGE, "provider %s has no rule that pays an %s",
                    source->provider.name, order ? "order" : "account");
    return read_money(call, sample, err);
}

/* Only the provider's API can say what was paid, so the order and the amount play no part. */
static bool describe_notice(const struct invocation *call, struct sample *sample,
                            struct error *err) {
    sample->id = command_flag(call, "id") ? command_flag(call, "id") : sample->notice->example;
    sample->now = clock_unix();
    if (command_flag(call, "id") == NULL)
        fputs("This provider's requests are only notices, and its API knows no sample. To have a "
              "payment booked, make it at the provider and name it with --id.\n",
              stderr);
    return sample->id != NULL || FAIL(err, CAUSE_USAGE, "--id is missing");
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

static bool send_sample(const struct invocation *call, const struct source *source,
                        const struct sample *sample, const char *url, struct error *err) {
    struct signed_message message = {.url = source->public_url,
                                     .query = url_query(call->arena, url)};
    if (!sample_make(call->arena, config_reading(call->config, source), source->keys, sample,
                     &message, err))
        return false;
    if (command_flag(call, "print") == NULL)
        return post(call, url_with_query(call->arena, url, message.query), &message, err);
    print_request(&message);
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    const struct source *configured = command_source(call, err);
    if (configured == NULL)
        return false;
    struct source signer = *configured, *source = &signer;
    if (!stand_in_for_certificate(call, &signer, err))
        return false;
    struct sample sample = {.notice = sample_notice(&source->provider, source->keys)};
    struct samples samples = {&sample, 1};
    if (!(command_flag(call, "subscription") ? describe_life(call, source, &samples, err)
          : sample.notice                    ? describe_notice(call, &sample, err)
                                             : describe(call, source, &sample, err)))
        return false;
    const char *url = command_operand(call, 1) ? command_operand(call, 1) : source->public_url;
    bool print = command_flag(call, "print") != NULL;
    if (url == NULL && !print)
        return FAIL(err, CAUSE_USAGE, "name the URL, or set public_url for this source");
    if (!print && !sample.notice && !call->config->database.test_mode &&
        command_flag(call, "live") == NULL)
        return FAIL(
            err, CAUSE_USAGE,
            "in live mode a sample is booked as real money, and its order is fulfilled; add "
            "--live if you mean that, or use `paidonce probe`, which moves none");

    for (size_t i = 0; i < samples.count; i++) {
        fputs(print && i > 0 ? "\n\n" : "", stdout);
        if (!send_sample(call, source, &samples.items[i], url, err))
            return false;
    }
    return true;
}

static const struct flag flags[] = {
    {"order", "ORDER", "the order to pay"},
    {"account", "ACCOUNT",
     "the prepaid account to top up or, if the provider only has messages, to write to"},
    {"subscription", "REFERENCE", "play the life of a subscription with this reference"},
    {"until", "STEP", "stop it once it is paid, failed, renewed, cancelled or ended (the default)"},
    {"amount", "AMOUNT", "in major units (default 10.00)"},
    {"currency", "CODE", "(default EUR)"},
    {"id", "ID",
     "of the event and its payment; give the same again for a repeat; in a notice, the payment to "
     "fetch"},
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
             "paidonce send shop --order A-1001 --print\n"
             "paidonce send shop --subscription user_42 --until renewed\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_SECRETS,
    .run = run,
};

#include "cli/send_plan.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "cli/list_flags.h"
#include "sample/story.h"
#include "sample/subscription_life.h"

/* What is stored of the payment that a story continues. Each may be NULL. */
struct earlier {
    const char *order, *amount, *currency;
    struct story_past past;
};

static const char earlier_sql[] =
    "SELECT coalesce(order_id, reference) AS order_id, amount, currency, refunds.*"
    " FROM paidonce.payments, (SELECT"
    "  bool_or(strpos(item_id, '" STORY_PART_REFUND "') > 0) AS has_part,"
    "  bool_or(strpos(item_id, '" STORY_LAST_REFUND "') > 0) AS has_last"
    "  FROM paidonce.ledger WHERE payment_id = $1 AND scope = $2 AND kind = 'refund') refunds"
    " WHERE payment_id = $1 AND scope = $2 AND state = 'paid'";

static const char *kept(const struct invocation *call, const struct rows *rows, const char *name) {
    const char *value = rows_text(rows, 0, name);
    return value ? arena_text(call->arena, value) : NULL;
}

/* Without the database nothing is known, and a sample can still be posted. */
static struct earlier find_earlier(const struct invocation *call, const struct source *source) {
    const char *id = command_flag(call, "id");
    struct rows *rows =
        id && command_flag(call, "story")
            ? db_query(call->db, earlier_sql, DB_ARGS(id, source->scope), &(struct error){0})
            : NULL;
    struct earlier earlier = {0};
    if (rows != NULL && rows_count(rows) > 0)
        earlier = (struct earlier){
            kept(call, rows, "order_id"),
            kept(call, rows, "amount"),
            kept(call, rows, "currency"),
            {rows_boolean(rows, 0, "has_part"), rows_boolean(rows, 0, "has_last")}};
    rows_free(rows);
    return earlier;
}

static const char *flag_or(const struct invocation *call, const char *name, const char *otherwise) {
    const char *value = command_flag(call, name);
    return value ? value : otherwise;
}

static bool is_direct(const struct invocation *call) {
    return command_flag(call, "direct") != NULL;
}

static bool read_money(const struct invocation *call, struct earlier earlier, struct sample *sample,
                       struct error *err) {
    const char *amount = flag_or(call, "amount", earlier.amount),
               *currency = flag_or(call, "currency", earlier.currency);
    char *code = arena_alloc(call->arena, CURRENCY_SIZE);
    sample->fields[FIELD_AMOUNT] = amount ? amount : "10.00";
    sample->fields[FIELD_CURRENCY] = code;
    if (!amount_parse(sample->fields[FIELD_AMOUNT], 0, &(struct amount){0}, err))
        return FAIL(err, CAUSE_USAGE, "--amount takes a decimal such as 19.99");
    return currency_parse(currency ? currency : "EUR", code) ||
           FAIL(err, CAUSE_USAGE, "--currency takes a code such as EUR");
}

static bool describe_life(const struct invocation *call, const struct source *source,
                          struct samples *samples, struct error *err) {
    const char *reference = command_flag(call, "subscription"), *id = command_flag(call, "id");
    const char *until;
    struct sample model = {.id = id ? id : arena_printf(call->arena, "sample_%s", reference),
                           .fields[FIELD_ORDER] = source_reference(call->arena, source, reference),
                           .now = clock_unix(),
                           .is_unsigned = is_direct(call)};
    if (!source->subscriptions)
        return FAIL(err, CAUSE_USAGE, "source %s lacks subscriptions = yes", source->name);
    if (!command_choice(call, "until", life_steps, LIFE_STEPS, &until, err) ||
        !read_money(call, (struct earlier){0}, &model, err))
        return false;
    *samples = sample_life(call->arena, config_reading(call->config, source), source->keys,
                           source->public_url, model, until);
    return samples->count > 0 ||
           FAIL(err, CAUSE_USAGE, "no sample of a subscription can be signed for provider %s",
                source->provider.name);
}

static bool describe(const struct invocation *call, const struct source *source,
                     struct earlier earlier, struct sample *sample, struct error *err) {
    const char *account = command_flag(call, "account"),
               *order = flag_or(call, "order", account ? NULL : earlier.order);
    const char *id = command_flag(call, "id");
    if ((order == NULL) == (account == NULL))
        return FAIL(err, CAUSE_USAGE, "say what to pay, with --order, --account or --subscription");
    *sample = (struct sample){
        .rule = account ? provider_rule_for(&source->provider, FACT_CREDIT) : NULL,
        .id = id ? id : arena_printf(call->arena, "sample_%.16s", random_hex(call->arena)),
        .fields[FIELD_ACCOUNT] = account,
        .now = clock_unix(),
        .is_unsigned = is_direct(call)};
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
    return read_money(call, earlier, sample, err);
}

/* Only the provider's API can say what was paid, so the order and the amount play no part. */
static bool describe_notice(const struct invocation *call, struct sample *sample,
                            struct error *err) {
    sample->id = flag_or(call, "id", sample->notice->example);
    sample->now = clock_unix();
    if (command_flag(call, "id") == NULL)
        fputs("This provider's requests are only notices, and its API knows no sample. To have a "
              "payment booked, make it at the provider and name it with --id, or add --direct.\n",
              stderr);
    return sample->id != NULL || FAIL(err, CAUSE_USAGE, "--id is missing");
}

static bool describe_story(const struct invocation *call, const struct source *source,
                           const char *story, struct samples *samples, struct error *err) {
    struct earlier earlier = find_earlier(call, source);
    struct sample paid;
    return describe(call, source, earlier, &paid, err) &&
           sample_story(call->arena, config_reading(call->config, source), paid, story,
                        earlier.past, samples, err);
}

bool send_plan(const struct invocation *call, const struct source *source, struct samples *samples,
               struct error *err) {
    const char *story;
    if (!command_choice(call, "story", story_names, STORIES, &story, err))
        return false;
    if (command_flag(call, "subscription") != NULL)
        return story == NULL
                   ? describe_life(call, source, samples, err)
                   : FAIL(err, CAUSE_USAGE, "a subscription takes --until, and no --story");
    story = story ? story : "paid";
    const struct notice_rule *notice =
        is_direct(call) ? NULL : sample_notice(&source->provider, source->keys);
    if (notice == NULL)
        return describe_story(call, source, story, samples, err);
    if (!text_equal(story, "paid"))
        return FAIL(err, CAUSE_USAGE,
                    "provider %s sends only notices, which tell no story; add --direct",
                    source->provider.name);
    *samples = (struct samples){0};
    *ARENA_PUSH(call->arena, *samples) = (struct sample){.notice = notice};
    return describe_notice(call, samples->items, err);
}

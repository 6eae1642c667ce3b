#include "sample/subscription_life.h"

#include "base/timestamp.h"

enum { PERIOD_S = 30 * DAY_S };

const char *const life_steps[LIFE_STEPS] = {"paid", "failed", "renewed", "cancelled", "ended"};

static const struct scene {
    const char *step;
    int period, day;
    enum fact fact;
    const char *status;
} scenes[] = {
    {"paid", 0, 0, FACT_SUBSCRIPTION, "active"},
    {"paid", 0, 0, FACT_INVOICE_PAID, NULL},
    {"failed", 1, 0, FACT_INVOICE_FAILED, NULL},
    {"failed", 1, 0, FACT_SUBSCRIPTION, "past_due"},
    {"renewed", 1, 2, FACT_SUBSCRIPTION, "active"},
    {"renewed", 1, 2, FACT_INVOICE_PAID, NULL},
    {"cancelled", 1, 10, FACT_SUBSCRIPTION, "active"},
    {"ended", 1, 30, FACT_SUBSCRIPTION, "ended"},
};

struct stage {
    struct arena *arena;
    struct reading reading;
    struct keys keys;
    const char *url;
};

static const char *time_text(struct arena *arena, int64_t unix_s) {
    return timestamp_format(unix_s, arena_alloc(arena, TIMESTAMP_SIZE));
}

static struct sample describe(struct arena *arena, struct sample model, size_t n) {
    const struct scene *scene = &scenes[n];
    struct sample sample = model;
    const char **fields = sample.fields;
    int64_t start = model.now - model.now % DAY_S + (int64_t)scene->period * PERIOD_S;
    bool is_state = scene->fact == FACT_SUBSCRIPTION;
    sample.id = arena_printf(arena, "%s_event%zu", model.id, n);
    sample.occurred_at = start + (int64_t)scene->day * DAY_S + (int64_t)n;
    sample.is_first = scene->period == 0 && !is_state;
    fields[FIELD_SUBSCRIPTION] = model.id;
    fields[FIELD_CUSTOMER] = arena_printf(arena, "%s_customer", model.id);
    fields[FIELD_PLAN] = "sample_plan";
    /* A state may name the subscription's first invoice. */
    fields[FIELD_PAYMENT] = fields[FIELD_INVOICE] =
        arena_printf(arena, "%s_period%d", model.id, is_state ? 0 : scene->period);
    fields[FIELD_STATUS] = scene->status                        ? scene->status
                           : scene->fact == FACT_INVOICE_FAILED ? "past_due"
                                                                : "active";
    fields[FIELD_PERIOD_START] = fields[FIELD_BILLED_AT] = time_text(arena, start);
    fields[FIELD_PERIOD_END] = time_text(arena, start + PERIOD_S);
    fields[FIELD_CHANGED_AT] = time_text(arena, sample.occurred_at);
    if (text_equal(scene->step, "cancelled"))
        fields[FIELD_CANCEL_AT] = fields[FIELD_PERIOD_END];
    return sample;
}

/* Whether the provider's rules read the sample as it is meant. */
static bool reads_back(struct stage stage, const struct sample *sample, unsigned facts) {
    struct signed_message message = {.url = stage.url};
    if (!sample_make(stage.arena, stage.reading, stage.keys, sample, &message, &(struct error){0}))
        return false;
    struct event event = events_read(stage.arena, stage.reading, message.body, sample->id).items[0];
    const char *status = event.fields[FIELD_STATUS];
    bool has_period = event.fields[FIELD_PERIOD_END] || event.fields[FIELD_BILLED_AT];
    return event.verdict == VERDICT_NONE && (event.facts & facts) == facts &&
           (has_period || !(facts & BIT(FACT_INVOICE_PAID))) &&
           (facts & BIT(FACT_INVOICE_PAID)) == (event.facts & BIT(FACT_INVOICE_PAID)) &&
           event.is_first == sample->is_first &&
           (status == NULL ? facts != BIT(FACT_SUBSCRIPTION)
                           : text_equal(status, sample->fields[FIELD_STATUS])) &&
           (event.fields[FIELD_CANCEL_AT] == NULL) == (sample->fields[FIELD_CANCEL_AT] == NULL);
}

/* Gives the sample the first rule that can say these facts. */
static bool choose_rule(struct stage stage, struct sample *sample, unsigned facts) {
    const struct provider *provider = stage.reading.provider;
    const struct rule *money =
        provider_rule_for(provider, facts & BIT(FACT_INVOICE_FAILED) ? FACT_FAILED : FACT_PAID);
    for (size_t i = 0; i < provider->subscriptions.rules.count; i++) {
        const struct rule *rule = &provider->subscriptions.rules.items[i];
        sample->rule = rule->adds ? money : rule;
        sample->added = rule->adds ? rule : NULL;
        if (reads_back(stage, sample, facts))
            return true;
    }
    return false;
}

struct samples sample_life(struct arena *arena, struct reading reading, struct keys keys,
                           const char *url, struct sample model, const char *last_step) {
    struct stage stage = {arena, reading, keys, url};
    struct samples samples = {0};
    for (size_t n = 0; n < COUNT(scenes); n++) {
        if (n > 0 && text_equal(scenes[n - 1].step, last_step) &&
            !text_equal(scenes[n].step, last_step))
            break;
        struct sample sample = describe(arena, model, n);
        unsigned facts = BIT(scenes[n].fact);
        bool has_money = scenes[n].fact == FACT_INVOICE_PAID;
        bool says_all = choose_rule(stage, &sample, facts | (has_money ? BIT(FACT_PAID) : 0));
        if (!says_all && !choose_rule(stage, &sample, facts))
            continue;
        *ARENA_PUSH(arena, samples) = sample;
        sample.id = arena_printf(arena, "%s_money", sample.id);
        sample.rule = provider_rule_for(reading.provider, FACT_PAID);
        if (!says_all && sample.rule != NULL)
            *ARENA_PUSH(arena, samples) = sample;
    }
    return samples;
}

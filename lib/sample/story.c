#include "sample/story.h"

#include "money/amount.h"

#include <string.h>

const char *const story_names[STORIES] = {"paid",     "failed",       "refunded",   "part-refunded",
                                          "disputed", "charged-back", "dispute-won"};

enum step { PAID, FAILED, PART_REFUND, LAST_REFUND, DISPUTE, CHARGEBACK, WIN, STEPS };

enum { CHOICES_TRIED = 4 };

/* A story goes through its steps in the order above. */
static const unsigned plots[STORIES] = {
    BIT(PAID),
    BIT(FAILED),
    BIT(PAID) | BIT(LAST_REFUND),
    BIT(PAID) | BIT(PART_REFUND),
    BIT(PAID) | BIT(DISPUTE),
    BIT(PAID) | BIT(CHARGEBACK),
    BIT(PAID) | BIT(CHARGEBACK) | BIT(WIN),
};

static const struct scene {
    const char *event, *item; /* what follows the payment's id in theirs */
    enum fact fact;
    unsigned may_add; /* other facts that the same event may state */
} scenes[STEPS] = {
    [FAILED] = {"_failed", "_failed", FACT_FAILED, BIT(FACT_PAYMENT_REVERSED) | BIT(FACT_REVIEW)},
    [PART_REFUND] = {STORY_PART_REFUND, STORY_PART_REFUND, FACT_REFUND, 0},
    [LAST_REFUND] = {STORY_LAST_REFUND, STORY_LAST_REFUND, FACT_REFUND, 0},
    [DISPUTE] = {"_disputed", "_dispute", FACT_DISPUTE, 0},
    [CHARGEBACK] = {"_lost", "_dispute", FACT_CHARGEBACK, BIT(FACT_DISPUTE)},
    [WIN] = {"_won", "_dispute", FACT_CHARGEBACK_REVERSED,
             BIT(FACT_DISPUTE) | BIT(FACT_CHARGEBACK)},
};

struct stage {
    struct arena *arena;
    struct reading reading;
    struct sample paid;
    const char *payment;     /* its id as the rules read it */
    const char *part, *rest; /* the two refunds that make up its amount */
};

static struct events read_back(const struct stage *stage, struct sample sample) {
    struct signed_message message = {0};
    sample.is_unsigned = true;
    return sample_make(stage->arena, stage->reading, (struct keys){0}, &sample, &message,
                       &(struct error){0})
               ? events_read(stage->arena, stage->reading, message.body, sample.id)
               : (struct events){0};
}

/* The facts that the provider's rules find in the sample; none if they read it otherwise than it
 * is meant. */
static unsigned facts_in(const struct stage *stage, const struct sample *sample) {
    struct events events = read_back(stage, *sample);
    unsigned facts = 0;
    for (size_t i = 0; i < events.count; i++) {
        const struct event *event = &events.items[i];
        const char *amount = event->fields[FIELD_AMOUNT];
        if (event->verdict != VERDICT_NONE ||
            !text_equal(event->fields[FIELD_PAYMENT], stage->payment) ||
            (amount != NULL && amount_compare_texts(amount, sample->fields[FIELD_AMOUNT]) != 0))
            return 0;
        facts |= event->facts;
    }
    return facts;
}

/* A rule that stands beside another applies only where that one does. */
static void aim_at(struct sample *sample, struct rules rules, const struct rule *rule) {
    sample->rule = rule;
    sample->added = NULL;
    for (size_t i = 0; rule->besides != NULL && i < rules.count; i++)
        if (text_equal(rules.items[i].section->name, rule->besides)) {
            sample->rule = &rules.items[i];
            sample->added = rule;
        }
}

static bool is_for_the_api(const struct rule *rule) {
    return rule->types.count > 0 && text_after(rule->types.items[0], API_TYPE_PREFIX) != NULL;
}

/* Gives the sample the first rule that states the fact, and no other but those that it may add. */
static bool find_rule(const struct stage *stage, struct sample *sample, enum fact fact,
                      unsigned may_add) {
    struct rules rules = stage->reading.provider->rules;
    for (sample->choice = 0; sample->choice < CHOICES_TRIED; sample->choice++)
        for (const struct rule *rule = rules.items; rule < rules.items + rules.count; rule++) {
            if (!(rule->facts & BIT(fact)) || is_for_the_api(rule))
                continue;
            aim_at(sample, rules, rule);
            if ((facts_in(stage, sample) & ~may_add) == BIT(fact))
                return true;
        }
    return false;
}

/* Some providers state a refund only as the sum so far. */
static bool choose_refund(const struct stage *stage, enum step step, struct story_past past,
                          struct sample *sample) {
    const char *whole = stage->paid.fields[FIELD_AMOUNT], **amount = &sample->fields[FIELD_AMOUNT];
    *amount = step == PART_REFUND ? stage->part : past.has_part_refund ? stage->rest : whole;
    if (find_rule(stage, sample, FACT_REFUND, 0))
        return true;
    *amount = step == PART_REFUND ? stage->part : whole;
    return find_rule(stage, sample, FACT_REFUND_TOTAL, 0);
}

static bool describe(const struct stage *stage, enum step step, struct story_past past,
                     struct sample *sample) {
    const struct scene *scene = &scenes[step];
    *sample = stage->paid;
    if (step == PAID)
        return true;
    sample->id = arena_printf(stage->arena, "%s%s", stage->paid.id, scene->event);
    sample->fields[FIELD_PAYMENT] = stage->paid.id;
    sample->fields[FIELD_ID] = arena_printf(stage->arena, "%s%s", stage->paid.id, scene->item);
    if (scene->fact == FACT_REFUND)
        return choose_refund(stage, step, past, sample);
    return find_rule(stage, sample, scene->fact, 0) ||
           find_rule(stage, sample, scene->fact, scene->may_add);
}

/* A chargeback follows the event of a dispute, if there is one, unless it tells of that itself. */
static unsigned plot_of(const struct stage *stage, const char *name) {
    unsigned plot = 0;
    for (size_t i = 0; i < STORIES; i++)
        plot |= text_equal(story_names[i], name) ? plots[i] : 0;
    struct sample sample;
    if ((plot & BIT(CHARGEBACK)) && describe(stage, CHARGEBACK, (struct story_past){0}, &sample) &&
        !(facts_in(stage, &sample) & BIT(FACT_DISPUTE)) &&
        describe(stage, DISPUTE, (struct story_past){0}, &sample))
        plot |= BIT(DISPUTE);
    return plot;
}

/* Where a webhook would only have the API asked, which knows no sample, the answer is played. */
static struct events read_payment(struct stage *stage) {
    struct events events = read_back(stage, stage->paid);
    struct rules rules = stage->reading.provider->rules;
    if (events.count == 0 || events.items[0].facts != BIT(FACT_LOOKUP))
        return events;
    for (size_t i = rules.count; i > 0; i--)
        if (rules.items[i - 1].facts == BIT(FACT_PAID) && is_for_the_api(&rules.items[i - 1]))
            stage->paid.rule = &rules.items[i - 1];
    return read_back(stage, stage->paid);
}

/* The part is half, rounded down to what the currency has. False if that is nothing. */
static bool split_amount(struct stage *stage) {
    struct amount rest, part = {.scale = currency_decimals(stage->paid.fields[FIELD_CURRENCY])};
    int decimals = provider_decimals(stage->reading.provider, stage->paid.fields[FIELD_CURRENCY]);
    part.scale = decimals >= 0 && decimals < part.scale ? decimals : part.scale;
    amount_parse(stage->paid.fields[FIELD_AMOUNT], 0, &rest, &(struct error){0});
    for (int i = 0, carry = 0; i < AMOUNT_DIGITS + part.scale; i++) {
        int value = carry * 10 + rest.digits[i];
        part.digits[i] = (unsigned char)(value / 2);
        carry = value % 2;
    }
    amount_subtract(&rest, &part);
    stage->part = amount_format(&part, arena_alloc(stage->arena, AMOUNT_TEXT_SIZE));
    stage->rest = amount_format(&rest, arena_alloc(stage->arena, AMOUNT_TEXT_SIZE));
    return amount_compare(&part, &(struct amount){0}) > 0;
}

bool sample_story(struct arena *arena, struct reading reading, struct sample paid, const char *name,
                  struct story_past past, struct samples *samples, struct error *err) {
    struct stage stage = {.arena = arena, .reading = reading, .paid = paid};
    struct events payment = read_payment(&stage);
    stage.payment = payment.count > 0 ? payment.items[0].fields[FIELD_PAYMENT] : NULL;
    unsigned plot = plot_of(&stage, name);
    if (!split_amount(&stage) && (plot & BIT(PART_REFUND)))
        return FAIL(err, CAUSE_USAGE, "the amount is too small to be refunded in part");
    if (past.has_last_refund && !past.has_part_refund && (plot & BIT(PART_REFUND)))
        return FAIL(err, CAUSE_USAGE, "that payment has been refunded in full already");

    *samples = (struct samples){0};
    for (unsigned step = PAID; step < STEPS; step++) {
        if ((plot & BIT(step)) && !describe(&stage, step, past, ARENA_PUSH(arena, *samples)))
            return FAIL(err, CAUSE_USAGE,
                        "provider %s has no event that tells the story %s for this payment",
                        reading.provider->name, name);
    }
    return true;
}

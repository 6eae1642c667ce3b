#include "rules/event_values.h"

#include "base/timestamp.h"

/* NULL if it is absent or cannot be read: the money is booked all the same. */
static const char *figure_of(const struct expression *expression, const struct subject *subject,
                             struct unit unit) {
    const char *figure;
    return expression_amount(expression, subject, unit, &figure, &(struct error){0}) ? figure
                                                                                     : NULL;
}

static void read_tax(const struct provider *provider, const struct subject *subject,
                     struct unit unit, struct event *event) {
    const char *tax = figure_of(&event->rule->details[DETAIL_TAX], subject, unit);
    if (tax != NULL && (event->facts & (BIT(FACT_PAID) | BIT(FACT_INVOICE_PAID))) &&
        event->fields[FIELD_AMOUNT] != NULL && amount_compare_texts(tax, "0") > 0 &&
        amount_compare_texts(tax, event->fields[FIELD_AMOUNT]) < 0) {
        event->details[DETAIL_TAX] = tax;
        event->is_tax_withheld = provider->withholds_tax;
    }
}

/* Whether the price, less the discount and plus the tax, is what was paid. It is not where prices
 * include their tax, or where credit paid a part. */
static bool adds_up(const char *price, const char *discount, const struct event *event) {
    const char *texts[] = {price, event->details[DETAIL_TAX], event->fields[FIELD_AMOUNT],
                           discount};
    struct amount terms[COUNT(texts)];
    for (size_t i = 0; i < COUNT(texts); i++)
        if (texts[i] == NULL || !amount_parse(texts[i], 0, &terms[i], &(struct error){0}))
            return false;
    return amount_add(&terms[0], &terms[1]) && amount_add(&terms[2], &terms[3]) &&
           amount_compare(&terms[0], &terms[2]) == 0 && amount_compare_texts(discount, "0") > 0;
}

static void read_covers(const struct subject *subject, struct unit unit, struct event *event) {
    const char *least = event->fields[FIELD_AMOUNT], *most = least;
    const char *discount = figure_of(&event->rule->details[DETAIL_DISCOUNT], subject, unit);
    for (size_t i = 0; i < event->rule->covers.count; i++) {
        const char *covers = figure_of(&event->rule->covers.items[i], subject, unit);
        if (covers == NULL)
            continue;
        least = amount_compare_texts(covers, least) < 0 ? covers : least;
        most = amount_compare_texts(covers, most) > 0 ? covers : most;
        if (adds_up(covers, discount, event))
            event->details[DETAIL_DISCOUNT] = discount;
    }
    if (least != most) {
        event->covers_least = least;
        event->covers_most = most;
    }
}

static bool read_currency(const struct subject *subject, struct event *event, struct error *err) {
    const struct expression *currency = &event->rule->fields[FIELD_CURRENCY];
    const char *written;
    char *code = arena_alloc(subject->view.arena, CURRENCY_SIZE);
    if (!expression_required_id(currency, "currency", subject, &written, err))
        return false;
    if (!currency_parse(written, code))
        return FAIL(err, CAUSE_UNREADABLE, "%s is not a currency code", currency->written);
    event->fields[FIELD_CURRENCY] = code;
    return true;
}

bool event_read_money(const struct provider *provider, const struct subject *subject,
                      struct event *event, struct error *err) {
    const struct rule *rule = event->rule;
    const struct expression *amount = &rule->fields[FIELD_AMOUNT];
    /* Where a rule expects an amount, its absence must not pass for "whatever the order says". */
    bool has_amount = amount->count > 0 && (facts_combined(event->facts).moves_money ||
                                            expression_text(amount, subject) != NULL);
    if (!has_amount && expression_text(&rule->held, subject) == NULL)
        return true;
    /* Minor units mean nothing without their currency. */
    if ((provider->minor_units || !rule_leaves_currency_open(rule)) &&
        !read_currency(subject, event, err))
        return false;

    struct unit unit = {.minor_decimals =
                            provider_decimals(provider, event->fields[FIELD_CURRENCY]),
                        .rounds = provider->rounds};
    if (!expression_amount(amount, subject, unit, &event->fields[FIELD_AMOUNT], err))
        return false;
    if (has_amount && event->fields[FIELD_AMOUNT] == NULL)
        return FAIL(err, CAUSE_UNREADABLE, "the amount is missing: nothing at %s", amount->written);
    read_tax(provider, subject, unit, event);
    read_covers(subject, unit, event);
    return expression_amount(&rule->held, subject, unit, &event->held, err);
}

/* NULL if it is absent or no id. */
static const char *word_of(const struct expression *expression, const struct subject *subject) {
    const char *word;
    return expression_id(expression, subject, &word, &(struct error){0}) ? word : NULL;
}

static void add_to_note(struct arena *arena, struct event *event, const char *label,
                        const char *text) {
    if (text != NULL)
        event->note = arena_printf(arena, "%s%s%s %s", event->note ? event->note : "",
                                   event->note ? "; " : "", label, text);
}

void event_read_details(const struct subject *subject, struct event *event) {
    const struct rule *rule = event->rule;
    struct arena *arena = subject->view.arena;
    for (size_t i = 0; i < rule->aliases.count; i++) {
        const char *alias = word_of(&rule->aliases.items[i], subject);
        if (alias != NULL)
            *ARENA_PUSH(arena, event->aliases) = alias;
    }
    event->details[DETAIL_SERIES] = word_of(&rule->details[DETAIL_SERIES], subject);
    event->details[DETAIL_REASON] = word_of(&rule->details[DETAIL_REASON], subject);
    const char *deadline = word_of(&rule->details[DETAIL_DEADLINE], subject);
    int64_t unix_s;
    if (deadline != NULL && timestamp_parse(deadline, &unix_s) && unix_s > 0)
        event->details[DETAIL_DEADLINE] =
            timestamp_format(unix_s, arena_alloc(arena, TIMESTAMP_SIZE));
    add_to_note(arena, event, "reason:", event->details[DETAIL_REASON]);
    add_to_note(arena, event, "answer by", event->details[DETAIL_DEADLINE]);
}

#include "rules/subscription.h"

#include "base/timestamp.h"
#include "rules/event.h"

#include <string.h>

const char *const subscription_statuses[SUBSCRIPTION_STATUSES] = {
    "incomplete", "trialing", "active", "past_due", "paused", "ended"};

bool subscription_read_statuses(const struct settings_context *context,
                                const struct ini_section *section,
                                struct subscription_format *format, struct error *err) {
    struct setting table[SUBSCRIPTION_STATUSES + 1] = {0};
    for (size_t i = 0; i < SUBSCRIPTION_STATUSES; i++)
        table[i] = (struct setting){subscription_statuses[i], setting_words,
                                    i * sizeof(struct words), "unpaid, on_hold", 0};
    return settings_apply(context, section, table, format->statuses, err);
}

static bool read_status(const struct subscription_format *format, const struct expression *status,
                        const struct subject *subject, const char **value, struct error *err) {
    const char *written;
    if (status->count == 0)
        return true;
    if (!expression_required_id(status, "status", subject, &written, err))
        return false;
    for (size_t i = 0; i < SUBSCRIPTION_STATUSES; i++)
        if (patterns_match(format->statuses[i], written) ||
            (*value == NULL && text_equal(subscription_statuses[i], written)))
            *value = subscription_statuses[i];
    return *value != NULL ||
           FAIL(err, CAUSE_UNREADABLE, "%s is a status that [subscription_statuses] does not list",
                status->written);
}

/* Of several lines of an invoice, the first of those that end last; 0 if there is only one. */
static size_t latest_line(struct words ends) {
    size_t latest = 0;
    int64_t latest_s = 0, end_s;
    for (size_t i = 0; i < ends.count; i++)
        if (timestamp_parse(ends.items[i], &end_s) && end_s > latest_s) {
            latest = i;
            latest_s = end_s;
        }
    return latest;
}

/* Rewrites a time as RFC 3339 in UTC. Its microseconds are kept, since they order changes. */
static bool restate_time(struct arena *arena, const struct expression *expression,
                         const char **time, struct error *err) {
    int64_t unix_s;
    char whole[TIMESTAMP_SIZE];
    if (!timestamp_parse(*time, &unix_s))
        return FAIL(err, CAUSE_UNREADABLE, "%s is not a time", expression->written);
    const char *point = strchr(*time, '.'), *fraction = point ? point + 1 : "";
    size_t digits = strspn(fraction, "0123456789");
    *time = arena_printf(arena, "%.19s.%.*s0Z", timestamp_format(unix_s, whole),
                         digits < 6 ? (int)digits : 6, fraction);
    return true;
}

static bool read_field(const struct rule *rule, enum field field, const struct subject *subject,
                       size_t line, const char **value, struct error *err) {
    const struct expression *expression = &rule->fields[field];
    struct words values;
    if (facts_combined(rule->facts).needs & BIT(field))
        return expression_required_id(expression, field_kinds[field].name, subject, value, err);
    if (field < FIELD_PLAN)
        return expression_id(expression, subject, value, err);
    if (!expression_each(expression, subject, &values, err))
        return false;
    if (values.count == 0)
        return true;
    *value = values.items[line < values.count ? line : 0];
    if (field == FIELD_SEQUENCE)
        return text_to_count(span_of(*value), &(int64_t){0}) ||
               FAIL(err, CAUSE_UNREADABLE, "%s is not a whole number", expression->written);
    return field == FIELD_PLAN || restate_time(subject->view.arena, expression, value, err);
}

/* For the timeline, where a row of updates would otherwise all look alike. */
static const char *describe(struct arena *arena, const char *const *fields) {
    const char *text = fields[FIELD_STATUS];
    if (text != NULL && fields[FIELD_PLAN] != NULL)
        text = arena_printf(arena, "%s on plan %s", text, fields[FIELD_PLAN]);
    if (text != NULL && fields[FIELD_CANCEL_AT] != NULL)
        text = arena_printf(arena, "%s until %.10s", text, fields[FIELD_CANCEL_AT]);
    return text == NULL && fields[FIELD_INVOICE] != NULL
               ? arena_printf(arena, "invoice %s", fields[FIELD_INVOICE])
               : text;
}

bool subscription_read_fields(const struct subscription_format *format, const struct rule *rule,
                              struct subject subject, struct event *event, struct error *err) {
    struct words ends;
    subject.view.where = rule->where;
    if (!expression_each(&rule->fields[FIELD_PERIOD_END], &subject, &ends, err))
        return false;
    for (enum field field = FIELD_SUBSCRIPTION; field < FIELD_COUNT; field++)
        if (!read_field(rule, field, &subject, latest_line(ends), &event->fields[field], err))
            return false;
    event->invoice_is = rule->invoice_is;
    event->is_first = rule->first.count > 0 && conditions_hold(rule->first, subject.view, NULL);
    if (!read_status(format, &rule->fields[FIELD_STATUS], &subject, &event->fields[FIELD_STATUS],
                     err))
        return false;
    event->note = event->note ? event->note : describe(subject.view.arena, event->fields);
    return true;
}

static bool shares_a_type(const struct rule *ordinary, const struct rule *rule) {
    for (size_t i = 0; i < rule->types.count; i++)
        if (patterns_match(ordinary->types, rule->types.items[i]))
            return true;
    return false;
}

const struct rule *subscription_rival_rule(const struct provider *provider) {
    struct rules ours = provider->subscriptions.rules, others = provider->rules;
    for (size_t i = 0; i < others.count; i++)
        for (size_t j = 0;
             j < ours.count &&
             (others.items[i].facts & (BIT(FACT_PAID) | BIT(FACT_RENEWAL))) == BIT(FACT_PAID);
             j++)
            if (!ours.items[j].adds && (ours.items[j].facts & BIT(FACT_INVOICE)) &&
                shares_a_type(&others.items[i], &ours.items[j]))
                return &others.items[i];
    return NULL;
}

#include "provider/event.h"

#include "base/json.h"
#include "base/timestamp.h"

const char *verdict_name(enum verdict verdict) {
    static const char *const names[] = {[VERDICT_IGNORED] = "ignored",
                                        [VERDICT_UNREADABLE] = "unreadable",
                                        [VERDICT_WRONG_MODE] = "wrong_mode"};
    return names[verdict];
}

void event_set_reference(struct event *event, const char *order_prefix, const char *reference) {
    const char *order = reference && order_prefix ? text_after(reference, order_prefix) : reference;
    event->foreign = reference != NULL && order == NULL;
    event->fields[FIELD_ORDER] = order != NULL && *order != '\0' ? order : NULL;
}

static bool missing(const struct expression *expression, const char *name, struct error *err) {
    return FAIL(err, CAUSE_UNREADABLE, "the %s is missing: nothing at %s", name,
                expression->written);
}

static bool read_required(const struct expression *expression, const char *name,
                          const struct subject *subject, const char **value, struct error *err) {
    return expression_id(expression, subject, value, err) &&
           (*value != NULL || missing(expression, name, err));
}

static bool read_money(const struct provider *provider, const struct subject *subject,
                       struct event *event, struct error *err) {
    const struct expression *amount = &event->rule->fields[FIELD_AMOUNT];
    const struct expression *currency = &event->rule->fields[FIELD_CURRENCY];
    const char *written;
    if (amount->count == 0)
        return true;
    /* Where a rule expects an amount, its absence must not pass for "whatever the order says". */
    if (expression_text(amount, subject) == NULL && !facts_combined(event->facts).moves_money)
        return true;
    char *code = arena_alloc(subject->arena, CURRENCY_SIZE);
    if (!read_required(currency, "currency", subject, &written, err))
        return false;
    if (!currency_parse(written, code))
        return FAIL(err, CAUSE_UNREADABLE, "%s is not a currency code", currency->written);
    event->fields[FIELD_CURRENCY] = code;
    return expression_amount(amount, subject, provider_decimals(provider, code),
                             &event->fields[FIELD_AMOUNT], err) &&
           (event->fields[FIELD_AMOUNT] != NULL || missing(amount, "amount", err));
}

static bool read_status(const struct subject *subject, struct event *event, struct error *err) {
    static const char *const statuses[] = {"queued", "sent", "failed", "delivered", "received"};
    const struct expression *status = &event->rule->fields[FIELD_STATUS];
    const char *written;
    size_t index;
    if (status->count == 0)
        return true;
    if (!read_required(status, "status", subject, &written, err))
        return false;
    if (!settings_choose(written, statuses, COUNT(statuses), &index, err)) {
        error_wrap(err, "%s", status->written);
        return false;
    }
    event->fields[FIELD_STATUS] = statuses[index];
    return true;
}

static bool read_fields(struct reading reading, const struct subject *subject, struct event *event,
                        struct error *err) {
    static const enum field ids[] = {FIELD_PAYMENT, FIELD_ACCOUNT, FIELD_ID, FIELD_MESSAGE};
    static const enum field texts[] = {FIELD_FROM, FIELD_TO, FIELD_TEXT};
    const struct expression *fields = event->rule->fields;
    for (size_t i = 0; i < COUNT(ids); i++) {
        enum field field = ids[i];
        if (!expression_id(&fields[field], subject, &event->fields[field], err))
            return false;
        if (event->fields[field] == NULL && (facts_combined(event->facts).needs & BIT(field)))
            return missing(&fields[field], field_kinds[field].name, err);
    }
    for (size_t i = 0; i < COUNT(texts); i++)
        event->fields[texts[i]] = expression_text(&fields[texts[i]], subject);

    /* A reference that cannot be an id is no reference: the money is booked all the same. */
    const char *reference;
    if (!expression_id(&fields[FIELD_ORDER], subject, &reference, err))
        event->note = arena_text(subject->arena, err->detail);
    event_set_reference(event, reading.order_prefix, reference);
    if (event->foreign)
        event->note = "the reference lacks the order_prefix";
    return read_money(reading.provider, subject, event, err) && read_status(subject, event, err);
}

static bool find_rule(const struct provider *provider, const struct item *item, struct event *event,
                      struct error *err) {
    const char *absent = NULL;
    for (size_t i = 0; i < provider->rules.count; i++) {
        const struct rule *rule = &provider->rules.items[i];
        bool named = rule->types.count == 0 || patterns_match(rule->types, event->type);
        const char *lacking = NULL;
        if (named && conditions_hold(rule->conditions, item, &lacking)) {
            event->rule = rule;
            event->facts = rule->facts;
            event->note = rule->note;
            return true;
        }
        if (absent == NULL && rule->types.count > 0 && rule->facts != 0)
            absent = lacking;
    }
    return absent == NULL ||
           FAIL(err, CAUSE_UNREADABLE, "no rule can decide: nothing at %s", absent);
}

static bool in_wrong_mode(struct reading reading, const struct item *item) {
    struct conditions other =
        reading.test_mode ? reading.provider->is_live : reading.provider->is_test;
    const char *absent;
    return other.count > 0 && conditions_hold(other, item, &absent);
}

/* The body itself if that is the event, and fit to stand within other JSON. */
static struct span event_json(const struct provider *provider, const struct subject *subject) {
    const struct item *item = subject->item;
    struct span json = provider->format == BODY_JSON && item->object == item->root
                           ? subject->body
                           : span_of(json_finish(subject->arena, json_object_get(item->object)));
    return span_of(text_as_utf8(subject->arena, json));
}

static bool read_event(struct reading reading, const struct subject *subject, struct event *event,
                       struct error *err) {
    const struct provider *provider = reading.provider;
    struct error type_err;
    bool typed = read_required(&provider->event_type, "type", subject, &event->type, &type_err);
    if (!read_required(&provider->event_id, "event id", subject, &event->id, err))
        return false;
    if (!typed) {
        *err = type_err;
        return false;
    }
    const char *time = expression_text(&provider->event_time, subject);
    if (time != NULL)
        timestamp_parse(time, &event->occurred_at);

    bool probe =
        text_after(event->id, EVENT_PROBE_PREFIX) || text_after(event->type, EVENT_PROBE_PREFIX);
    if (!probe && patterns_match(reading.forward, event->type) &&
        !in_wrong_mode(reading, subject->item))
        event->forward = event_json(provider, subject);
    if (!probe && !find_rule(provider, subject->item, event, err))
        return false;
    if (event->facts != 0 && in_wrong_mode(reading, subject->item)) {
        event->verdict = VERDICT_WRONG_MODE;
        event->note = reading.test_mode ? "a live event in a test installation"
                                        : "a test event in a live installation";
        struct event shown = *event;
        if (read_fields(reading, subject, &shown, err)) {
            event->fields[FIELD_PAYMENT] = shown.fields[FIELD_PAYMENT];
            event->fields[FIELD_ORDER] = shown.fields[FIELD_ORDER];
        }
        return true;
    }
    if (event->facts == 0 || event->facts == BIT(FACT_LOOKUP))
        event->verdict = VERDICT_IGNORED;
    return event->facts == 0 || read_fields(reading, subject, event, err);
}

static void mark_unreadable(const struct subject *subject, struct event *event,
                            const struct error *err) {
    *event = (struct event){.id = event->id ? event->id : subject_hash(subject),
                            .type = event->type,
                            .occurred_at = event->occurred_at,
                            .verdict = VERDICT_UNREADABLE,
                            .note = arena_text(subject->arena, err->detail),
                            .rule = event->rule,
                            .forward = event->forward,
                            .fields[FIELD_PAYMENT] = event->fields[FIELD_PAYMENT],
                            .fields[FIELD_ORDER] = event->fields[FIELD_ORDER],
                            .fields[FIELD_ACCOUNT] = event->fields[FIELD_ACCOUNT]};
}

struct events events_read(struct arena *arena, struct reading reading, struct span body,
                          const char *signed_id) {
    const struct provider *provider = reading.provider;
    struct subject subject = {arena, &(struct item){0}, body, signed_id};
    struct events events = {0};
    struct document document;
    struct error err;
    if (!document_open(arena, body, provider->format, provider->batch, &document, &err)) {
        struct event *event = ARENA_PUSH(arena, events);
        expression_id(&provider->event_id, &subject, &event->id, &(struct error){0}); /* as @id */
        mark_unreadable(&subject, event, &err);
    } else if (document.count == 0) {
        *ARENA_PUSH(arena, events) = (struct event){
            .id = subject_hash(&subject), .verdict = VERDICT_IGNORED, .note = "an empty batch"};
    }
    for (size_t i = 0; i < document.count; i++) {
        struct event *event = ARENA_PUSH(arena, events);
        subject.item = &document.items[i];
        if (!read_event(reading, &subject, event, &err))
            mark_unreadable(&subject, event, &err);
    }
    document_close(&document);
    return events;
}

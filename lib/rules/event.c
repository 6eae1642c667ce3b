#include "rules/event.h"

#include "base/json.h"
#include "base/timestamp.h"
#include "rules/event_values.h"
#include "rules/metadata.h"
#include "rules/names.h"
#include "signature/verify.h"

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

static bool read_status(const struct subject *subject, struct event *event, struct error *err) {
    static const char *const statuses[] = {"queued", "sent", "failed", "delivered", "received"};
    const struct expression *status = &event->rule->fields[FIELD_STATUS];
    const char *written;
    size_t index;
    if (!(event->facts & BIT(FACT_MESSAGE)) || status->count == 0)
        return true;
    if (!expression_required_id(status, "status", subject, &written, err))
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
        event->note = arena_text(subject->view.arena, err->detail);
    event_set_reference(event, reading.order_prefix, reference);
    if (event->foreign)
        event->note = "the reference lacks the order_prefix";
    if (metadata_sites_differ(reading.site_url,
                              expression_text(&reading.provider->event_site, subject))) {
        event->foreign = true;
        event->fields[FIELD_ORDER] = NULL;
        event->note = "its metadata names another site than site_url";
    }
    expression_id(&fields[FIELD_CHARGE], subject, &event->fields[FIELD_CHARGE], &(struct error){0});
    event_read_details(subject, event);
    return event_read_money(reading.provider, subject, event, err) &&
           read_status(subject, event, err);
}

/* `lacking` as for conditions_hold. */
static bool applies(const struct rule *rule, const char *type, struct view view,
                    const char **lacking) {
    view.where = rule->where;
    return (rule->types.count == 0 || patterns_match(rule->types, type)) &&
           conditions_hold(rule->conditions, view, lacking);
}

/* Leaves the event's time as it is if the subject has none there. */
static void read_time(const struct expression *time, const struct subject *subject,
                      struct event *event) {
    int64_t unix_s;
    const char *text = expression_latest_time(time, subject, &unix_s);
    if (text != NULL) {
        event->occurred_at = unix_s;
        event->is_day = timestamp_is_day(text);
    }
}

static void take_rule(const struct rule *rule, struct event *event) {
    event->rule = rule;
    event->facts = rule->facts;
    event->note = rule->note;
}

static bool find_rule(const struct provider *provider, struct view view, struct event *event,
                      struct error *err) {
    const char *absent = NULL;
    for (size_t i = 0; i < provider->rules.count; i++) {
        const struct rule *rule = &provider->rules.items[i];
        const char *lacking = NULL;
        if (rule->besides == NULL && applies(rule, event->type, view, &lacking)) {
            take_rule(rule, event);
            return true;
        }
        if (absent == NULL && rule->types.count > 0 && rule->facts != 0 && rule->refines == NULL)
            absent = lacking;
    }
    return absent == NULL ||
           FAIL(err, CAUSE_UNREADABLE, "no rule can decide: nothing at %s", absent);
}

/* A rule with a `subscription` field applies only to events in which that is present. */
static const struct rule *find_subscription_rule(struct reading reading,
                                                 const struct subject *subject, const char *type) {
    struct rules rules = reading.provider->subscriptions.rules;
    for (size_t i = 0; reading.subscriptions && i < rules.count; i++) {
        const struct expression *named = &rules.items[i].fields[FIELD_SUBSCRIPTION];
        if (applies(&rules.items[i], type, subject->view, NULL) &&
            (named->count == 0 || expression_is_present(named, subject)))
            return &rules.items[i];
    }
    return NULL;
}

static bool in_wrong_mode(struct reading reading, struct view view) {
    struct conditions other =
        reading.test_mode ? reading.provider->is_live : reading.provider->is_test;
    return other.count > 0 && conditions_hold(other, view, NULL);
}

/* A connected account writes its own references, so it could name any of the shop's orders. What
 * it reports is kept until the source admits it, and shown if it is about money. */
static void hold_back(struct arena *arena, struct event *event) {
    const char *payment = event->fields[FIELD_PAYMENT];
    bool shown = facts_combined(event->facts).moves_money ||
                 (event->facts & (BIT(FACT_DISPUTE) | BIT(FACT_REVIEW) | BIT(FACT_LOOKUP)));
    *event = (struct event){
        .id = event->id,
        .type = event->type,
        .occurred_at = event->occurred_at,
        .verdict = shown ? VERDICT_NONE : VERDICT_IGNORED,
        .note = arena_printf(arena,
                             "it is from a connected account, and was not booked; to admit that "
                             "account, add connected_accounts = %s to the source and reprocess it",
                             event->owner),
        .rule = event->rule,
        .facts = shown ? BIT(FACT_REVIEW) : 0,
        .fields = {[FIELD_PAYMENT] = payment, [FIELD_ORDER] = event->fields[FIELD_ORDER]},
        .cause = payment ? event->owner : NULL,
        .owner = event->owner,
        .forward = event->forward};
}

/* Reads what the event's rule makes of the subject. */
static bool read_facts(struct reading reading, struct subject subject, struct event *event,
                       struct error *err) {
    const struct provider *provider = reading.provider;
    if (event->facts == 0 || event->facts == BIT(FACT_LOOKUP))
        event->verdict = VERDICT_IGNORED;
    if (event->facts == 0)
        return true;
    bool wrong_mode = in_wrong_mode(reading, subject.view);
    subject.view.where = event->rule->where;
    subject.view.each = event->rule->each;
    if (wrong_mode) {
        event->verdict = VERDICT_WRONG_MODE;
        event->note = reading.test_mode ? "a live event in a test installation"
                                        : "a test event in a live installation";
        struct event shown = *event;
        if (read_fields(reading, &subject, &shown, err)) {
            event->fields[FIELD_PAYMENT] = shown.fields[FIELD_PAYMENT];
            event->fields[FIELD_ORDER] = shown.fields[FIELD_ORDER];
        }
        return true;
    }
    if (!read_fields(reading, &subject, event, err) ||
        !expression_id(&provider->event_owner, &subject, &event->owner, err))
        return false;
    event->cause = expression_text(&event->rule->cause, &subject);
    read_time(&event->rule->time, &subject, event);
    if (event->owner != NULL && !patterns_match(provider->admitted_owners, event->owner))
        hold_back(subject.view.arena, event);
    return true;
}

/* What cannot be read of a subscription never keeps an ordinary rule's money from being booked. */
static void add_subscription(struct reading reading, const struct rule *rule,
                             const struct subject *subject, struct event *event) {
    struct event whole = *event;
    struct error err;
    whole.facts |= rule->facts;
    whole.subscription_rule = rule;
    if (subscription_read_fields(&reading.provider->subscriptions, rule, *subject, &whole, &err)) {
        *event = whole;
    } else {
        event->facts |= BIT(FACT_REVIEW);
        event->note = arena_printf(
            subject->view.arena, "its money is booked, but its subscription was left as it is: %s",
            err.detail);
    }
}

/* Chooses the event's rules, and reads what they make of it. */
static bool follow_rules(struct reading reading, const struct subject *subject, struct event *event,
                         struct error *err) {
    const struct rule *rule = find_subscription_rule(reading, subject, event->type);
    if (rule != NULL && !rule->adds)
        take_rule(rule, event);
    else if (!find_rule(reading.provider, subject->view, event, err))
        return false;
    if (!read_facts(reading, *subject, event, err))
        return false;
    if (rule == NULL || event->verdict != VERDICT_NONE || event->facts == BIT(FACT_REVIEW))
        return true;
    if (!rule->adds) {
        event->subscription_rule = rule;
        return subscription_read_fields(&reading.provider->subscriptions, rule, *subject, event,
                                        err);
    }
    if (facts_combined(event->facts).needs & BIT(FIELD_PAYMENT))
        add_subscription(reading, rule, subject, event);
    return true;
}

/* Fees and payouts come beside what the rules make of an event, and never stand in its way. */
static void read_balance_lines(struct reading reading, const struct subject *subject,
                               struct event *event) {
    const struct provider *provider = reading.provider;
    struct balance_lines lines = {0};
    struct error err, ignored;
    const char *owner;
    bool is_whole = balance_lines_read(provider, subject, event->type, &lines, &err);
    if ((is_whole && lines.count == 0) || in_wrong_mode(reading, subject->view) ||
        !expression_id(&provider->event_owner, subject, &owner, &ignored) ||
        (owner != NULL && !patterns_match(provider->admitted_owners, owner)))
        return;
    for (struct balance_line *line = lines.items; line < lines.items + lines.count; line++)
        if (line->occurred_at == 0) {
            line->occurred_at = event->occurred_at;
            line->is_day = event->is_day;
        }
    event->balance_lines = lines;
    if (!is_whole)
        event->note = event->note
                          ? arena_printf(subject->view.arena, "%s; %s", event->note, err.detail)
                          : arena_text(subject->view.arena, err.detail);
}

/* The body itself if that is the event, and fit to stand within other JSON. */
static struct span event_json(const struct provider *provider, const struct subject *subject) {
    const struct item *item = subject->view.item;
    struct span json =
        provider->format == BODY_JSON && item->object == item->root
            ? subject->body
            : span_of(json_finish(subject->view.arena, json_object_get(item->object)));
    return span_of(text_as_utf8(subject->view.arena, json));
}

static bool read_event(struct reading reading, const struct subject *subject, struct event *event,
                       struct error *err) {
    const struct provider *provider = reading.provider;
    struct error type_err;
    bool typed =
        expression_required_id(&provider->event_type, "type", subject, &event->type, &type_err);
    if (!expression_required_id(&provider->event_id, "event id", subject, &event->id, err))
        return false;
    if (!typed) {
        *err = type_err;
        return false;
    }
    read_time(&provider->event_time, subject, event);

    bool probe =
        text_after(event->id, EVENT_PROBE_PREFIX) || text_after(event->type, EVENT_PROBE_PREFIX);
    if (!probe && patterns_match(reading.forward, event->type) &&
        !in_wrong_mode(reading, subject->view))
        event->forward = event_json(provider, subject);
    if (probe)
        return read_facts(reading, *subject, event, err);
    if (!shop_order_read(&provider->shop, subject, &event->shop_order, err))
        return false;
    if (event->shop_order.key != NULL)
        return true;
    if (!follow_rules(reading, subject, event, err))
        return false;
    read_balance_lines(reading, subject, event);
    event->is_unlisted =
        provider->shows_unlisted && event->rule == NULL && event->balance_lines.count == 0 &&
        !text_after(event->type, API_TYPE_PREFIX) && !in_wrong_mode(reading, subject->view);
    return true;
}

static void mark_unreadable(const struct subject *subject, struct event *event,
                            const struct error *err) {
    *event = (struct event){.id = event->id ? event->id : subject_hash(subject),
                            .type = event->type,
                            .occurred_at = event->occurred_at,
                            .verdict = VERDICT_UNREADABLE,
                            .note = arena_text(subject->view.arena, err->detail),
                            .rule = event->rule,
                            .forward = event->forward,
                            .fields[FIELD_PAYMENT] = event->fields[FIELD_PAYMENT],
                            .fields[FIELD_ORDER] = event->fields[FIELD_ORDER],
                            .fields[FIELD_ACCOUNT] = event->fields[FIELD_ACCOUNT]};
}

static void read_names(const struct provider *provider, const struct subject *subject,
                       struct event *event) {
    if (event->verdict == VERDICT_NONE && event->facts != BIT(FACT_REVIEW))
        return;
    event->names = names_find(provider, subject,
                              BIT(FIELD_PAYMENT) | BIT(FIELD_SUBSCRIPTION) | BIT(FIELD_INVOICE) |
                                  BIT(FIELD_CUSTOMER));
    event->references = names_find(provider, subject, BIT(FIELD_ORDER) | BIT(FIELD_ACCOUNT));
}

/* If the last event's rule has `each`, adds an event for the money of every further element. */
static void add_further(struct reading reading, struct subject subject, struct events *events) {
    struct arena *arena = subject.view.arena;
    const struct event first = events->items[events->count - 1];
    if (first.rule == NULL || first.rule->each == NULL || first.verdict != VERDICT_NONE ||
        first.facts != first.rule->facts)
        return;
    struct view all = subject.view;
    all.where = first.rule->where;
    size_t count = view_select(all, first.rule->each).count;
    for (subject.view.nth = 1; subject.view.nth < count; subject.view.nth++) {
        struct event *event = ARENA_PUSH(arena, *events);
        struct error err;
        *event = (struct event){.id = arena_printf(arena, "%s%c%zu", first.id, EVENT_COMPANION_MARK,
                                                   subject.view.nth + 1),
                                .type = first.type,
                                .occurred_at = first.occurred_at};
        take_rule(first.rule, event);
        event->facts &= ~BIT(FACT_DISPUTE);
        if (read_facts(reading, subject, event, &err))
            event->fields[FIELD_ID] =
                arena_printf(arena, "%s:%zu", event->fields[FIELD_ID], subject.view.nth + 1);
        else
            mark_unreadable(&subject, event, &err);
    }
}

/* Adds a further event for each `besides` rule that applies to the last event, and those that
 * `each` makes. */
static void add_companions(struct reading reading, const struct subject *subject,
                           struct events *events) {
    struct arena *arena = subject->view.arena;
    const struct event first = events->items[events->count - 1];
    add_further(reading, *subject, events);
    if (first.rule == NULL || first.rule == first.subscription_rule ||
        first.verdict != VERDICT_NONE)
        return;
    for (size_t i = 0; i < reading.provider->rules.count; i++) {
        const struct rule *rule = &reading.provider->rules.items[i];
        if (rule->besides == NULL || !text_equal(rule->family, first.rule->family) ||
            !applies(rule, first.type, subject->view, NULL))
            continue;
        struct event *event = ARENA_PUSH(arena, *events);
        struct error err;
        *event = (struct event){.id = arena_printf(arena, "%s%c%s", first.id, EVENT_COMPANION_MARK,
                                                   rule->section->name),
                                .type = first.type,
                                .occurred_at = first.occurred_at,
                                .is_day = first.is_day};
        read_time(&reading.provider->event_time, subject, event); /* not that of the first's rule */
        take_rule(rule, event);
        if (!read_facts(reading, *subject, event, &err))
            mark_unreadable(subject, event, &err);
        add_further(reading, *subject, events);
    }
}

struct events events_read(struct arena *arena, struct reading reading, struct span body,
                          const char *signed_id) {
    const struct provider *provider = reading.provider;
    body = verified_body(arena, provider->schemes, body);
    struct subject subject = {{.arena = arena, .item = &(struct item){0}}, body, signed_id};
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
        subject.view.item = &document.items[i];
        if (!read_event(reading, &subject, event, &err))
            mark_unreadable(&subject, event, &err);
        read_names(provider, &subject, event);
        add_companions(reading, &subject, &events);
    }
    document_close(&document);
    return events;
}

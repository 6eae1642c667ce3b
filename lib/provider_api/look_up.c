#include "provider_api/look_up.h"

#include "provider_api/pager.h"
#include "rules/api_object.h"
#include "store/balance.h"
#include "store/receive.h"

enum { DEEPEST_LOOKUP = 5 };

/* Several events in a row may tell of one payment: its session and its intent, say. */
static void note_missing(struct reconciliation *run, struct arena *arena, const struct event *event,
                         const char *decision) {
    const char *payment = event->fields[FIELD_PAYMENT];
    payment = payment ? payment : event->fields[FIELD_INVOICE];
    uint64_t paid = event->facts & (BIT(FACT_PAID) | BIT(FACT_INVOICE_PAID)) && payment
                        ? text_hash(span_of(payment))
                        : 0;
    if (paid == 0 || paid != run->last_paid)
        reconciliation_note(
            run, (struct difference){"missing_here", payment,
                                     arena_printf(arena, "event %s (%s)", event->id, event->type),
                                     run->apply ? decision : NULL});
    run->last_paid = paid;
}

/* The decision that the event would get. */
static const char *try_out(struct reconciliation *run, struct arena *arena, struct arrival arrival,
                           const struct event *event, struct error *err) {
    if (!db_begin(run->db, DB_WRITE, err))
        return NULL;
    const char *decision = store_receive(run->db, arena, &arrival, event, err);
    db_end(run->db, false, err);
    return decision;
}

static bool take_event(struct reconciliation *run, struct arena *arena, struct arrival *arrival,
                       const struct event *event, bool *has_news, struct error *err) {
    if (event->verdict == VERDICT_WRONG_MODE && !run->is_delivery)
        return FAIL(err, CAUSE_CONFIG,
                    "source %s: the API returns %s; use an api_key of the same mode",
                    run->source->name, event->note);
    if (event->verdict == VERDICT_IGNORED && event->balance.count == 0 && !run->is_delivery)
        return true;
    const char *decision = run->apply ? store_receive(run->db, arena, arrival, event, err)
                                      : try_out(run, arena, *arrival, event, err);
    if (decision == NULL || text_equal(decision, "duplicate") || text_equal(decision, "no_change"))
        return decision != NULL;
    *has_news = true;
    run->has_news |= event->verdict == VERDICT_NONE;
    if (facts_combined(event->facts).moves_money || (event->facts & BIT(FACT_INVOICE_PAID)))
        note_missing(run, arena, event, decision);
    return true;
}

/* An object states today's fees, so they are stored even if its event is a duplicate. */
static bool take_balance(struct reconciliation *run, struct event *event, struct error *err) {
    struct balance_lines lines = event->balance;
    event->balance = (struct balance_lines){0};
    for (size_t i = 0; i < lines.count; i++)
        if (lines.items[i].occurred_at == 0)
            lines.items[i].occurred_at = event->occurred_at;
    return !run->apply || store_balance(run->db, run->source, lines, &run->balance_news, err);
}

/* An event that an [object] section makes up is not forwarded: the shop would get the provider's
 * own webhook too. A provider that sends only notices has no such webhook, so there it is
 * forwarded, unless it changes nothing. */
static bool limit_forwarding(struct reconciliation *run, struct arena *arena,
                             struct arrival arrival, struct event *event, struct error *err) {
    if (event->forward.data == NULL || run->is_delivery)
        return true;
    const char *decision = run->source->provider.notices.count > 0
                               ? try_out(run, arena, arrival, event, err)
                               : "no_change";
    if (text_equal(decision, "no_change"))
        event->forward = (struct span){0};
    return decision != NULL;
}

static bool take_body(struct reconciliation *run, struct arena *arena, const struct api_step *step,
                      bool *has_news, struct error *err) {
    bool is_made_up = step->section != NULL && step->section->type != NULL, ok = true;
    struct arrival arrival = {.source = run->source,
                              .via = VIA_API,
                              .body = span_of(step->body),
                              .is_history = run->is_history};
    struct events events =
        events_read(arena, config_reading(run->config, run->source), arrival.body, step->id);
    for (struct event *event = events.items; ok && event < events.items + events.count; event++)
        ok = (!is_made_up || (take_balance(run, event, err) &&
                              limit_forwarding(run, arena, arrival, event, err))) &&
             take_event(run, arena, &arrival, event, has_news, err);
    return ok;
}

static bool look_up(struct reconciliation *run, const char *reason, const char *id,
                    struct json_object *parent, struct error *err) {
    const struct api_requests *lookups = &run->source->provider.api.lookups;
    bool ok = ++run->lookup_depth <= DEEPEST_LOOKUP ||
              FAIL(err, CAUSE_CONFIG, "source %s: the look-up %s leads round in a circle",
                   run->source->name, reason);
    for (size_t i = 0; ok && i < lookups->count; i++) {
        struct api_pager pager = {.request = &lookups->items[i],
                                  .id = api_lookup_id(&lookups->items[i], reason, id),
                                  .parent = parent};
        while (ok && pager.id != NULL && !pager.finished)
            ok = api_pager_next(run, &pager, err);
        api_pager_free(&pager);
    }
    run->lookup_depth--;
    return ok;
}

bool api_look_up(struct reconciliation *run, const char *reason, const char *id,
                 struct error *err) {
    return look_up(run, reason, id, NULL, err);
}

bool api_applies(const struct reconciliation *run, const char *instead_of) {
    return instead_of == NULL || api_find_list(&run->source->provider.api, instead_of) == NULL ||
           json_object_object_get_ex(run->unread, instead_of, NULL);
}

struct refusal {
    struct error error;
    int http_status; /* 0: there was none */
};

/* Fetches what the step names. If the API refuses that, a step's event stands by itself, as its
 * webhook would. A step without an event leaves the refusal in `postponed`, so that the object's
 * other steps are still taken: a payment is booked even if the API will not tell of its refunds. */
static bool follow_up(struct reconciliation *run, struct arena *arena, const struct api_step *step,
                      struct refusal *postponed, struct error *err) {
    struct selection ids =
        view_select((struct view){.arena = arena, .item = &(struct item){NULL, step->object}},
                    step->section->lookup_id);
    for (size_t i = 0; i < ids.count; i++) {
        if (!value_is_scalar(ids.items[i], err) ||
            look_up(run, step->section->lookup, value_text(ids.items[i]).data, step->object, err))
            continue;
        if (!api_has_refused(run, err))
            return false;
        if (step->body == NULL) {
            *postponed = (struct refusal){*err, run->http_status};
            return run->http_status >= 400; /* else the fault is in what it answered */
        }
    }
    return true;
}

/* What follows up an event is fetched only if that event was news, and has been kept. */
static bool take_step(struct reconciliation *run, struct arena *arena, const struct api_step *step,
                      struct refusal *postponed, struct error *err) {
    const struct api_object *section = step->section;
    bool has_event = step->body != NULL, has_news = false;
    if (section != NULL && !api_applies(run, section->instead_of))
        return true;
    if (has_event && !take_body(run, arena, step, &has_news, err))
        return false;
    if (section == NULL || section->lookup == NULL || (has_event && !(has_news && run->apply)))
        return true;
    return follow_up(run, arena, step, postponed, err);
}

bool api_take_object(struct reconciliation *run, const char *kind, struct item item,
                     struct error *err) {
    struct arena arena = {0};
    struct api_steps steps = {0};
    struct refusal postponed = {0};
    if (kind == NULL)
        ARENA_PUSH(&arena, steps)->body = json_finish(&arena, json_object_get(item.object));
    bool ok = kind == NULL || api_object_steps(&arena, &run->source->provider.api, kind, item,
                                               run->source->api_owner, &steps, err);
    for (size_t i = 0; ok && i < steps.count; i++)
        ok = take_step(run, &arena, &steps.items[i], &postponed, err);
    arena_free(&arena);
    if (!ok || postponed.http_status == 0)
        return ok;
    *err = postponed.error;
    run->http_status = postponed.http_status;
    return false;
}

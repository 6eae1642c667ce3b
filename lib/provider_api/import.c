#include "provider_api/import.h"

#include "base/clock.h"
#include "rules/api_object.h"
#include "store/balance_lines.h"
#include "store/receive.h"

enum { DEEPEST_LOOKUP = 5 };

/* Several events in a row may tell of one payment: its session and its intent, say. */
static void note_missing(struct api_import *import, struct arena *arena, const struct event *event,
                         const char *decision) {
    struct reconciliation *run = import->reconciliation;
    const char *payment = event->fields[FIELD_PAYMENT];
    payment = payment ? payment : event->fields[FIELD_INVOICE];
    uint64_t paid = event->facts & (BIT(FACT_PAID) | BIT(FACT_INVOICE_PAID)) && payment
                        ? text_hash(span_of(payment))
                        : 0;
    if (paid == 0 || paid != import->last_paid)
        reconciliation_note(
            run, (struct difference){"missing_here", payment,
                                     arena_printf(arena, "event %s (%s)", event->id, event->type),
                                     run->apply ? decision : NULL});
    import->last_paid = paid;
}

/* The decision that the event would get. */
static const char *try_out(struct api_import *import, struct arena *arena, struct arrival arrival,
                           const struct event *event, struct error *err) {
    if (!db_begin(import->client.db, DB_WRITE, err))
        return NULL;
    const char *decision = store_receive(import->client.db, arena, &arrival, event, err);
    db_end(import->client.db, false, err);
    return decision;
}

static bool take_event(struct api_import *import, struct arena *arena, struct arrival *arrival,
                       const struct event *event, bool *has_news, struct error *err) {
    if (event->verdict == VERDICT_WRONG_MODE && import->mode != API_DELIVER)
        return import->client.source->provider.api.mixes_modes ||
               FAIL(err, CAUSE_CONFIG,
                    "source %s: the API returns %s; use an api_key of the same mode",
                    import->client.source->name, event->note);
    if (event->facts == BIT(FACT_LOOKUP) && import->mode != API_DELIVER) {
        uint64_t taken = import->objects_taken;
        if (!api_look_up(import, "lookup", event->fields[FIELD_ID], err))
            return false;
        if (import->objects_taken > taken) /* else the event is stored, and a person is told */
            return true;
    }
    if (import->first_payment != NULL && import->first_payment->size == 0 &&
        event->verdict == VERDICT_NONE && event->fields[FIELD_PAYMENT] != NULL)
        buffer_add_text(import->first_payment, event->fields[FIELD_PAYMENT]);
    if (event->verdict == VERDICT_IGNORED && event->balance_lines.count == 0 &&
        import->mode != API_DELIVER)
        return true;
    const char *decision = import->mode != API_TRY
                               ? store_receive(import->client.db, arena, arrival, event, err)
                               : try_out(import, arena, *arrival, event, err);
    if (decision == NULL || text_equal(decision, "duplicate") || text_equal(decision, "no_change"))
        return decision != NULL;
    *has_news = true;
    import->has_news |= event->verdict == VERDICT_NONE;
    if (import->reconciliation != NULL &&
        (facts_combined(event->facts).moves_money || (event->facts & BIT(FACT_INVOICE_PAID))))
        note_missing(import, arena, event, decision);
    return true;
}

/* An object states today's fees, so they are stored even if its event is a duplicate. */
static bool take_balance_lines(struct api_import *import, struct event *event, struct error *err) {
    struct balance_lines lines = event->balance_lines;
    event->balance_lines = (struct balance_lines){0};
    int64_t *news = import->reconciliation ? &import->reconciliation->balance_lines_changed : NULL;
    return import->mode == API_TRY ||
           balance_lines_store(import->client.db, import->client.source, lines, news, err);
}

/* An event that an [object] section makes up is not forwarded: the shop would get the provider's
 * own webhook too. A provider that sends only notices has no such webhook, so there it is
 * forwarded, unless it changes nothing. */
static bool limit_forwarding(struct api_import *import, struct arena *arena, struct arrival arrival,
                             struct event *event, struct error *err) {
    if (event->forward.data == NULL || import->mode == API_DELIVER)
        return true;
    const char *decision = import->client.source->provider.notices.count > 0
                               ? try_out(import, arena, arrival, event, err)
                               : "no_change";
    if (text_equal(decision, "no_change"))
        event->forward = (struct span){0};
    return decision != NULL;
}

static bool take_body(struct api_import *import, struct arena *arena, const struct api_step *step,
                      bool *has_news, struct error *err) {
    bool is_made_up = step->section != NULL && step->section->type != NULL, ok = true;
    struct arrival arrival = {.source = import->client.source,
                              .via = VIA_API,
                              .body = span_of(step->body),
                              .is_found = import->reconciliation != NULL,
                              .is_history =
                                  import->reconciliation && import->reconciliation->is_history};
    struct events events =
        events_read(arena, config_reading(import->client.config, import->client.source),
                    arrival.body, step->id);
    for (struct event *event = events.items; ok && event < events.items + events.count; event++)
        ok = (!is_made_up || (take_balance_lines(import, event, err) &&
                              limit_forwarding(import, arena, arrival, event, err))) &&
             take_event(import, arena, &arrival, event, has_news, err);
    return ok;
}

/* The parts of an id that is split stand in for the object that led to it. */
static bool fetch(struct api_import *import, const struct api_request *lookup, const char *id,
                  struct json_object *parent, struct error *err) {
    struct arena arena = {0};
    struct json_object *parts = lookup->splits_id ? memory_must(json_object_new_object()) : NULL;
    struct words ids = parts ? expression_id_parts(&arena, id) : (struct words){&id, 1};
    for (size_t i = 0; parts != NULL && i < ids.count; i++)
        json_add_text(parts, text_of_integer(&arena, (int64_t)i + 1), ids.items[i]);
    struct api_pager pager = {.request = lookup,
                              .id = ids.items[0],
                              .parent = parts ? parts : parent,
                              .until = clock_unix()};
    bool ok = true;
    while (ok && !pager.finished)
        ok = api_import_page(import, &pager, err);
    api_pager_free(&pager);
    json_object_put(parts);
    arena_free(&arena);
    return ok;
}

/* NULL if no look-up stands in for that one. */
static const struct api_request *stand_in(struct api_requests lookups,
                                          const struct api_request *lookup) {
    for (const struct api_request *other = lookup + 1; other < lookups.items + lookups.count;
         other++)
        if (text_equal(other->instead_of, lookup->section->name))
            return other;
    return NULL;
}

static bool look_up(struct api_import *import, const char *reason, const char *id,
                    struct json_object *parent, struct error *err) {
    struct api_requests lookups = import->client.source->provider.api.lookups;
    bool ok = ++import->lookup_depth <= DEEPEST_LOOKUP ||
              FAIL(err, CAUSE_CONFIG, "source %s: the look-up %s leads round in a circle",
                   import->client.source->name, reason);
    for (size_t i = 0; ok && i < lookups.count; i++) {
        const struct api_request *lookup = &lookups.items[i], *other = stand_in(lookups, lookup);
        const char *own_id = api_lookup_id(lookup, reason, id);
        if (own_id == NULL || lookup->instead_of != NULL)
            continue;
        uint64_t taken = import->objects_taken;
        ok = fetch(import, lookup, own_id, parent, err);
        if (other != NULL && import->objects_taken == taken &&
            (ok || api_has_refused(&import->client, err)))
            ok = fetch(import, other, own_id, parent, err);
    }
    import->lookup_depth--;
    return ok;
}

bool api_look_up(struct api_import *import, const char *reason, const char *id, struct error *err) {
    return look_up(import, reason, id, NULL, err);
}

bool api_find_payment(struct reconciliation *run, const char *id, struct buffer *payment,
                      struct error *err) {
    struct api_import import = {.client = {run->config, run->db, run->source},
                                .mode = run->apply ? API_BOOK : API_TRY,
                                .reconciliation = run,
                                .first_payment = payment};
    return !api_is_usable(run->source) || api_look_up(&import, "found_by", id, err) ||
           api_has_refused(&import.client, err);
}

bool api_applies(const struct api_import *import, const char *instead_of) {
    return instead_of == NULL ||
           api_find_list(&import->client.source->provider.api, instead_of) == NULL ||
           json_object_object_get_ex(import->unread, instead_of, NULL);
}

struct refusal {
    struct error error;
    int http_status; /* 0: there was none */
};

/* Fetches what the step names. If the API refuses that, a step's event stands by itself, as its
 * webhook would. A step without an event leaves the refusal in `postponed`, so that the object's
 * other steps are still taken: a payment is booked even if the API will not tell of its refunds. */
static bool follow_up(struct api_import *import, struct arena *arena, const struct api_step *step,
                      struct refusal *postponed, struct error *err) {
    struct selection ids =
        view_select((struct view){.arena = arena, .item = &(struct item){NULL, step->object}},
                    step->section->lookup_id);
    for (size_t i = 0; i < ids.count; i++) {
        if (!value_is_scalar(ids.items[i], err) ||
            look_up(import, step->section->lookup, value_text(ids.items[i]).data, step->object,
                    err))
            continue;
        if (!api_has_refused(&import->client, err))
            return false;
        if (step->body == NULL) {
            *postponed = (struct refusal){*err, import->client.http_status};
            return import->client.http_status >= 400; /* else the fault is in what it answered */
        }
    }
    return true;
}

/* What follows up an event is fetched only if that event was news, and has been kept. */
static bool take_step(struct api_import *import, struct arena *arena, const struct api_step *step,
                      struct refusal *postponed, struct error *err) {
    const struct api_object *section = step->section;
    bool has_event = step->body != NULL, has_news = false;
    if (section != NULL && !api_applies(import, section->instead_of))
        return true;
    bool is_other = false;
    if (has_event && import->stores != NULL &&
        !api_stores_judge(import->stores, &import->client, span_of(step->body), &is_other, err))
        return false;
    if (is_other)
        return true;
    if (has_event && !take_body(import, arena, step, &has_news, err))
        return false;
    if (section == NULL || section->lookup == NULL ||
        (has_event && !(has_news && import->mode != API_TRY)))
        return true;
    return follow_up(import, arena, step, postponed, err);
}

/* Takes `item.object` as the [object] sections of its kind say or, if `kind` is NULL, as a
 * webhook's body. `item.root` is the object that led to it, or NULL. */
static bool take_object(struct api_import *import, const char *kind, struct item item,
                        struct error *err) {
    struct arena arena = {0};
    struct api_steps steps = {0};
    struct refusal postponed = {0};
    import->objects_taken++;
    if (kind == NULL)
        ARENA_PUSH(&arena, steps)->body = json_finish(&arena, json_object_get(item.object));
    const char *version = import->client.version;
    struct api_origin origin = {import->client.owner, *version ? version : NULL};
    bool ok = kind == NULL || api_object_steps(&arena, &import->client.source->provider.api, kind,
                                               item, origin, &steps, err);
    for (size_t i = 0; ok && i < steps.count; i++)
        ok = take_step(import, &arena, &steps.items[i], &postponed, err);
    arena_free(&arena);
    if (!ok || postponed.http_status == 0)
        return ok;
    *err = postponed.error;
    import->client.http_status = postponed.http_status;
    return false;
}

/* One object that the API tells no more of must not hold up all that come after it in a list. */
static bool take_listed(struct api_import *import, const struct api_request *list, struct item item,
                        struct error *err) {
    import->reconciliation->compared++;
    if (take_object(import, list->kind, item, err))
        return true;
    if (!api_has_refused(&import->client, err) ||
        (list->need == LIST_OPTIONAL && import->client.http_status == 403))
        return false;
    reconciliation_note(
        import->reconciliation,
        (struct difference){"unanswered", item_text(&item, "/id"), err->detail, NULL});
    return true;
}

bool api_import_page(struct api_import *import, struct api_pager *pager, struct error *err) {
    const struct api_request *request = pager->request;
    struct arena arena = {0};
    struct api_page page;
    bool ok = api_pager_read(&import->client, &arena, pager, &page, err);
    for (size_t i = 0; ok && i < page.chosen.count; i++) {
        struct item item = {pager->parent, page.chosen.items[i]};
        if (request->confirm != NULL && !text_equal(item_text(&item, request->confirm), pager->id))
            ok = api_pager_fail(&import->client, pager, CAUSE_INPUT, "the answer has another id",
                                err);
        else if (request->is_list)
            ok = take_listed(import, request, item, err);
        else
            ok = take_object(import, request->kind, item, err);
    }
    ok = ok && api_pager_advance(&import->client, &arena, pager, &page, err);
    json_object_put(page.answer);
    arena_free(&arena);
    return ok;
}

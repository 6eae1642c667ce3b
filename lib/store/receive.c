#include "store/receive.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/timestamp.h"
#include "store/balance_lines.h"
#include "store/schema.h"

static void add_time(struct json_object *object, const char *key, int64_t unix_s, bool is_day) {
    char text[TIMESTAMP_SIZE];
    if (unix_s != 0)
        json_add_text(object, key, timestamp_format_stated(unix_s, is_day, text));
}

/* Adds those of the event's facts that are in the set, and its fields from `first` up to `end`. */
static void add_facts(struct arena *arena, struct json_object *object, const struct event *event,
                      unsigned set, enum field first, enum field end) {
    struct words facts = {0};
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (event->facts & set & BIT(fact))
            *ARENA_PUSH(arena, facts) = fact_kinds[fact].name;
    json_add_words(object, "facts", facts);
    for (enum field field = first; field < end; field++)
        json_add_text(object, field_kinds[field].column, event->fields[field]);
}

static void add_billing(struct arena *arena, struct json_object *object,
                        const struct event *event) {
    struct json_object *billing = memory_must(json_object_new_object());
    const char *subscription = event->fields[FIELD_SUBSCRIPTION];
    add_facts(arena, billing, event, BILLING_FACTS, FIELD_SUBSCRIPTION, FIELD_COUNT);
    json_add_boolean(billing, "is_first", event->is_first);
    json_add_text(billing, "invoice_is", event->invoice_is);
    json_add(object, "billing", billing);
    /* So that it is stored under paidonce.subscription_subject. */
    if (event->fields[FIELD_PAYMENT] == NULL && subscription != NULL)
        json_add_text(object, "item_id", arena_printf(arena, "subscription:%s", subscription));
}

static void add_shop_order(struct arena *arena, struct json_object *object,
                           const struct shop_order *order) {
    struct json_object *view = memory_must(json_object_new_object());
    json_add_text(view, "shop_key", order->key);
    json_add_text(view, "order_id", order->order);
    json_add_text(view, "state", order->state);
    json_add_text(view, "stance", order->stance);
    json_add_text(view, "total", order->total);
    json_add_text(view, "refunded", order->refunded);
    json_add_text(view, "currency", order->currency);
    json_add_text(view, "gateway", order->gateway);
    json_add_text(view, "paid_by", order->payment);
    add_time(view, "paid_at", order->paid_at, false);
    json_add(object, "shop_order", view);
    if (order->order == NULL)
        return;
    /* What it is stored under, and what `erase` knows it by. */
    const char *subject = arena_printf(arena, "shop order:%s", order->order);
    json_add_text(object, "item_id", subject);
    json_add_words(object, "names", (struct words){&subject, 1});
}

static void add_details(struct json_object *object, const struct event *event) {
    static const char *const names[DETAIL_COUNT] = {[DETAIL_TAX] = "tax",
                                                    [DETAIL_DISCOUNT] = "discount",
                                                    [DETAIL_REASON] = "reason",
                                                    [DETAIL_DEADLINE] = "deadline",
                                                    [DETAIL_SERIES] = "series"};
    for (int detail = 0; detail < DETAIL_COUNT; detail++)
        json_add_text(object, names[detail], event->details[detail]);
    json_add_text(object, "is_tax_withheld", event->is_tax_withheld ? "true" : NULL);
    json_add_text(object, "is_unlisted", event->is_unlisted ? "true" : NULL);
    if (event->aliases.count > 0)
        json_add_words(object, "aliases", event->aliases);
}

struct json_object *store_event_json(struct arena *arena, const struct arrival *arrival,
                                     const struct event *event) {
    static const char *const ways[] = {
        [VIA_WEBHOOK] = "webhook", [VIA_SPOOL] = "spool",   [VIA_API] = "api",
        [VIA_FILE] = "file",       [VIA_MANUAL] = "manual", [VIA_REPROCESS] = "reprocess"};
    struct json_object *object = memory_must(json_object_new_object());
    json_add_text(object, "source", arrival->source->name);
    json_add_text(object, "scope", arrival->source->scope);
    json_add_text(object, "via", ways[arrival->via]);
    json_add_text(object, "body_with", arrival->body_with);
    add_time(object, "received_at", arrival->received_at, false);

    json_add_text(object, "event_id", event->id);
    json_add_text(object, "event_type", event->type);
    json_add_text(object, "verdict", verdict_name(event->verdict));
    /* A long note may have been cut within a character. */
    json_add_text(object, "note",
                  event->note && text_is_utf8(span_of(event->note)) ? event->note : NULL);
    add_time(object, "occurred_at", event->occurred_at, event->is_day);
    add_facts(arena, object, event, ~(unsigned)BILLING_FACTS, FIELD_PAYMENT, FIELD_SUBSCRIPTION);
    if ((event->facts & BILLING_FACTS) && event->verdict == VERDICT_NONE)
        add_billing(arena, object, event);
    if (event->shop_order.key != NULL)
        add_shop_order(arena, object, &event->shop_order);
    json_add_text(object, "covers_least", event->covers_least);
    json_add_text(object, "covers_most", event->covers_most);
    add_details(object, event);
    json_add_text(object, "held", event->held);
    json_add_text(object, "cause", event->cause);
    json_add_text(object, "owner", event->owner);
    json_add_text(object, "is_foreign", event->foreign ? "true" : NULL);
    if (arrival->is_batch || (arrival->via != VIA_WEBHOOK && arrival->via != VIA_MANUAL))
        json_add_boolean(object, "one_of_many", true);
    if (event->names.count > 0)
        json_add_words(object, "names", event->names);
    json_add_text(object, "is_found", arrival->is_found ? "true" : NULL);
    json_add_text(object, "is_history", arrival->is_history ? "true" : NULL);
    if (event->balance_lines.count > 0)
        json_add(object, "balance", balance_lines_json(event->balance_lines, arrival->received_at));
    if (event->forward.data != NULL)
        json_add_text(object, "forward",
                      arena_printf(arena, "\\x%s", hex_encode(arena, event->forward)));
    return object;
}

static const char *call_receive(struct db *db, struct arena *arena, const struct arrival *arrival,
                                const struct event *event, bool withholds_body, struct error *err) {
    struct json_object *object = store_event_json(arena, arrival, event);
    json_add_text(object, "body_withheld", withholds_body ? "true" : NULL);
    struct db_args args = DB_ARGS(schema_revision(), json_finish(arena, object));
    args.bytes = withholds_body ? &(struct span){0} : &arrival->body;
    struct rows *rows = db_call(db, "SELECT paidonce.receive($1, $2, $3)", args, err);
    const char *answer = rows ? arena_text(arena, rows_at(rows, 0, 0)) : NULL;
    rows_free(rows);
    return answer;
}

const char *store_receive(struct db *db, struct arena *arena, struct arrival *arrival,
                          const struct event *event, struct error *err) {
    const char *answer = call_receive(db, arena, arrival, event, arrival->seems_known, err);
    if (text_equal(answer, "body"))
        answer = call_receive(db, arena, arrival, event, false, err);
    if (answer == NULL)
        return NULL;
    const char *repeat = text_after(answer, "again ");
    if (repeat == NULL && arrival->body.data != NULL) {
        arrival->body_with = event->id;
        arrival->body = (struct span){0};
    }
    arrival->seems_known = repeat != NULL && arrival->body.data != NULL;
    return repeat ? repeat : answer;
}

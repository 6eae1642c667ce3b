/* Stripe's API: the list of events, and the objects behind them. */
#include "base/encoding.h"
#include "reconcile/api.h"

#include <fnmatch.h>
#include <inttypes.h>

typedef bool object_reader(struct reconciliation *run, struct arena *arena,
                           struct json_object *object, struct error *err);

static const char *plain(struct arena *arena, struct json_object *object) {
    return json_finish(arena, json_object_get(object));
}

/* One page of a list. `path` has a query already. */
static bool read_page(struct reconciliation *run, struct arena *arena, const char *path,
                      struct walk *walk, object_reader *take, struct error *err) {
    if (walk->position != NULL)
        path = arena_printf(arena, "%s&starting_after=%s", path,
                            percent_encode(arena, walk->position));
    struct json_object *page = api_get(run->source, arena, path, err),
                       *data = json_object_object_get(page, "data");
    bool ok = page != NULL && (json_object_is_type(data, json_type_array) ||
                               FAIL(err, CAUSE_NETWORK, "GET %s: the answer is not a list", path));
    const char *last = NULL;
    for (size_t i = 0; ok && i < json_object_array_length(data); i++) {
        last = json_member_text(json_object_array_get_idx(data, i), "id");
        ok = take(run, arena, json_object_array_get_idx(data, i), err);
    }
    walk->finished = !json_object_get_boolean(json_object_object_get(page, "has_more"));
    ok = ok && (walk->finished || (last != NULL && !text_equal(last, walk->position)) ||
                FAIL(err, CAUSE_NETWORK, "GET %s: the list does not advance", path));
    walk->position = last ? arena_text(arena, last) : NULL;
    json_object_put(page);
    return ok;
}

static bool take_event(struct reconciliation *run, struct arena *arena, struct json_object *event,
                       struct error *err) {
    return api_offer(run, arena, span_of(plain(arena, event)), err);
}

static bool step(struct reconciliation *run, struct arena *arena, struct walk *walk,
                 struct error *err) {
    const char *path =
        arena_printf(arena, "/v1/events?limit=100&created%%5Bgte%%5D=%" PRId64, walk->since);
    return read_page(run, arena, path, walk, take_event, err);
}

/* The events that would have carried an object in its present state. The refund of a charge comes
 * first, so that money which has gone back fulfils nothing. */
static const struct {
    const char *object, *member, *pattern, *type;
} states[] = {
    {"payment_intent", "status", "succeeded", "payment_intent.succeeded"},
    {"payment_intent", "status", "canceled", "payment_intent.canceled"},
    {"payment_intent", "status", "processing", "payment_intent.processing"},
    {"checkout.session", "status", "complete", "checkout.session.completed"},
    {"checkout.session", "status", "expired", "checkout.session.expired"},
    {"charge", "amount_refunded", "[1-9]*", "charge.refunded"},
    {"charge", "status", "succeeded", "charge.succeeded"},
    {"charge", "status", "failed", "charge.failed"},
    {"refund", "status", "*", "refund.updated"},
};

/* Wraps the object in such events, so that the provider's rules decide as ever. */
static bool take_object(struct reconciliation *run, struct arena *arena, struct json_object *object,
                        struct error *err) {
    const char *text = plain(arena, object);
    const char *live = plain(arena, json_object_object_get(object, "livemode"));
    const char *owner = run->source->api_owner;
    owner = owner ? json_finish(arena, memory_must(json_object_new_string(owner))) : "null";
    for (size_t i = 0; i < COUNT(states); i++) {
        const char *value =
            json_object_get_string(json_object_object_get(object, states[i].member));
        if (!text_equal(json_member_text(object, "object"), states[i].object) || value == NULL ||
            fnmatch(states[i].pattern, value, 0) != 0)
            continue;
        const char *body = arena_printf(
            arena,
            "{\"id\":\"lookup:%s:%.24s\",\"type\":\"%s\",\"livemode\":%s,\"account\":%s,"
            "\"data\":{\"object\":%s}}",
            states[i].type, sha256_hex(arena, span_of(text)), states[i].type, live, owner, text);
        if (!api_offer(run, arena, span_of(body), err))
            return false;
    }
    return true;
}

static bool fetch_object(struct reconciliation *run, struct arena *arena, const char *collection,
                         const char *id, struct error *err) {
    struct json_object *object =
        api_get(run->source, arena,
                arena_printf(arena, "%s%s", collection, percent_encode(arena, id)), err);
    bool ok = object != NULL &&
              (text_equal(json_member_text(object, "id"), id) ||
               FAIL(err, CAUSE_NETWORK, "asked for %s, and got another object", id)) &&
              take_object(run, arena, object, err);
    json_object_put(object);
    return ok;
}

static bool fetch_list(struct reconciliation *run, struct arena *arena, const char *collection,
                       const char *payment, struct error *err) {
    const char *path = arena_printf(arena, "%s?limit=100&%s=%s", collection,
                                    text_after(payment, "pi_") ? "payment_intent" : "charge",
                                    percent_encode(arena, payment));
    for (struct walk walk = {0}; !walk.finished;)
        if (!read_page(run, arena, path, &walk, take_object, err))
            return false;
    return true;
}

static bool look_up(struct reconciliation *run, struct arena *arena, const char *reason,
                    const char *object, struct error *err) {
    static const char *const collections[] = {"/v1/payment_intents/", "/v1/checkout/sessions/",
                                              "/v1/charges/", "/v1/refunds/"};
    if (text_equal(reason, "refund_mismatch"))
        return fetch_list(run, arena, "/v1/refunds", object, err);
    if (text_equal(reason, "unknown_order"))
        return text_after(object, "pi_") == NULL ||
               (fetch_list(run, arena, "/v1/checkout/sessions", object, err) &&
                fetch_object(run, arena, collections[0], object, err));
    /* The key goes only to these, whatever URL a thin event names. */
    for (size_t i = 0; i < COUNT(collections); i++)
        if (text_after(object, collections[i]) != NULL)
            return fetch_object(run, arena, collections[i], text_after(object, collections[i]),
                                err);
    return FAIL(
        err, CAUSE_INPUT,
        "a thin event names a kind of object that is not looked up; see `paidonce attention`");
}

const struct api stripe_api = {.provider = "stripe",
                               .url = "https://api.stripe.com",
                               .owner_header = "Stripe-Context",
                               .reach_s = 30 * 86400,
                               .step = step,
                               .look_up = look_up};

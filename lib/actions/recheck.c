#include "actions/recheck.h"

#include "actions/reprocess.h"
#include "base/json.h"
#include "store/receive.h"

/* Stored events, with what it takes to read them again. $1 is the scope. */
#define STORED_EVENTS                                                                              \
    "SELECT e.event_id, e.source, h.event_id AS holder, h.body FROM paidonce.event_log e"          \
    " JOIN paidonce.event_log h ON h.event_id = coalesce(e.body_with, e.event_id)"                 \
    "  AND h.scope = e.scope AND h.body IS NOT NULL WHERE e.scope = $1"

/* A stored body, as today's rules read it. */
struct reread {
    struct arrival arrival;
    struct events events;
};

/* Sources that share a scope may have different rules, so each body is read by its own. */
static struct reread read_again(struct action action, const struct rechecking *run,
                                const struct rows *stored, int row) {
    const struct source *source = config_source(action.config, rows_text(stored, row, "source"));
    if (source == NULL || !text_equal(source->scope, run->source->scope))
        source = run->source;
    struct reading reading = config_reading(action.config, source);
    reading.forward = (struct words){0};
    const char *holder = rows_text(stored, row, "holder");
    return (struct reread){{.source = source, .via = VIA_REPROCESS, .body_with = holder},
                           events_read(action.arena, reading,
                                       rows_bytes(action.arena, stored, row, "body"),
                                       reprocess_signed_id(&source->provider, holder))};
}

/* Whether it is the event with that id, or a second one that a `besides` rule makes of that. */
static bool is_or_accompanies(const struct event *event, const char *id) {
    const char *rest = text_after(event->id, id);
    return rest != NULL && (*rest == '\0' || *rest == EVENT_COMPANION_MARK);
}

static bool report(struct action action, struct rechecking *run,
                   const struct recheck_finding *finding, struct error *err) {
    ++*(finding->obstacle ? &run->unchecked : &run->differing);
    run->tell(run->user, finding);
    return finding->obstacle != NULL ||
           action_log(action, "recheck", finding->payment,
                      arena_printf(action.arena, "%s -> %s", finding->was, finding->becomes), err);
}

/* Takes over `events`. With `is_whole`, they are all that is stored of the payment. */
static bool recheck(struct action action, struct rechecking *run, const char *payment,
                    struct json_object *events, bool is_whole, struct error *err) {
    const char *json = json_finish(action.arena, events);
    if (!run->is_within_transaction && !db_begin(action.db, DB_WRITE, err))
        return false;
    struct rows *rows =
        db_query(action.db, "SELECT * FROM paidonce.payment_recheck($1, $2, $3, $4)",
                 DB_ARGS(run->source->scope, payment, json, is_whole ? "true" : "false"), err);
    bool ok =
        rows != NULL && (rows_count(rows) == 0 ||
                         report(action, run,
                                &(struct recheck_finding){
                                    run->source->name, payment, rows_text(rows, 0, "was"),
                                    rows_text(rows, 0, "becomes"), rows_text(rows, 0, "obstacle")},
                                err));
    rows_free(rows);
    if (run->is_within_transaction)
        return ok;
    return db_end(action.db, ok && run->apply, err) || (ok && !run->apply);
}

static bool recheck_payment(struct action action, struct rechecking *run, const char *payment,
                            struct error *err) {
    struct rows *stored =
        db_query(action.db, STORED_EVENTS " AND e.subject = $2 ORDER BY e.received_at, e.event_id",
                 DB_ARGS(run->source->scope, payment), err);
    if (stored == NULL)
        return false;
    struct json_object *events = memory_must(json_object_new_array());
    for (int row = 0; row < rows_count(stored); row++) {
        struct reread body = read_again(action, run, stored, row);
        const char *id = rows_text(stored, row, "event_id");
        for (size_t i = 0; i < body.events.count; i++) {
            const struct event *event = &body.events.items[i];
            if (is_or_accompanies(event, id))
                json_append(events, store_event_json(action.arena, &body.arrival, event));
        }
    }
    rows_free(stored);
    return recheck(action, run, payment, events, true, err);
}

/* An event that came to nothing, and so belongs to no payment yet. */
static bool recheck_stray(struct action action, struct rechecking *run, const char *event_id,
                          struct error *err) {
    struct rows *stored = db_query(action.db, STORED_EVENTS " AND e.event_id = $2",
                                   DB_ARGS(run->source->scope, event_id), err);
    if (stored == NULL)
        return false;
    struct reread body =
        rows_count(stored) > 0 ? read_again(action, run, stored, 0) : (struct reread){0};
    bool is_renamed = body.events.count > 0;
    for (size_t i = 0; i < body.events.count; i++)
        is_renamed &= !text_equal(body.events.items[i].id, event_id);

    bool ok = true, is_read = false;
    for (size_t i = 0; ok && i < body.events.count; i++) {
        const struct event *event = &body.events.items[i];
        if (event->verdict != VERDICT_NONE || event->fields[FIELD_PAYMENT] == NULL ||
            !(is_renamed || is_or_accompanies(event, event_id)))
            continue;
        struct json_object *one = memory_must(json_object_new_array());
        json_append(one, store_event_json(action.arena, &body.arrival, event));
        is_read = ok = recheck(action, run, event->fields[FIELD_PAYMENT], one, false, err);
    }
    if (is_read && is_renamed && run->apply)
        ok = reprocess_supersede(action, run->source, body.arrival.body_with, body.events, err);
    rows_free(stored);
    return ok;
}

typedef bool rechecker(struct action action, struct rechecking *run, const char *key,
                       struct error *err);

/* `sql` gives the next page of keys after $5, in their order. */
static bool recheck_each(struct action action, struct rechecking *run, const char *sql,
                         rechecker *take, struct error *err) {
    struct arena arena = {0};
    struct rows *page = NULL;
    bool ok = true;
    action.arena = &arena;
    do {
        const char *last = page ? rows_at(page, rows_count(page) - 1, 0) : "";
        struct rows *next =
            db_query(action.db, sql,
                     DB_ARGS(run->source->scope, run->event_id, run->from, run->before, last), err);
        rows_free(page);
        page = next;
        ok = page != NULL;
        for (int i = 0; ok && i < rows_count(page); i++) {
            ok = take(action, run, rows_at(page, i, 0), err);
            arena_free(&arena);
        }
    } while (ok && rows_count(page) > 0);
    rows_free(page);
    return ok;
}

#define CHOSEN_EVENTS                                                                              \
    " FROM paidonce.event_log e WHERE scope = $1 AND ($2::text IS NULL OR event_id = $2)"          \
    " AND ($3::timestamptz IS NULL OR received_at >= $3)"                                          \
    " AND ($4::timestamptz IS NULL OR received_at < $4)"
#define HAS_PAYMENT                                                                                \
    " EXISTS (SELECT FROM paidonce.payments WHERE payment_id = e.subject AND scope = $1)"

#define PAYMENTS "SELECT DISTINCT subject" CHOSEN_EVENTS " AND" HAS_PAYMENT
#define STRAYS                                                                                     \
    "SELECT event_id" CHOSEN_EVENTS " AND decision IN ('ignored', 'unreadable', 'needs_review')"   \
    " AND NOT" HAS_PAYMENT

bool action_recheck_count(struct action action, const struct rechecking *run, int64_t most,
                          int64_t *count, struct error *err) {
    const char *counted =
        db_value(action.db, action.arena,
                 "SELECT count(*) FROM (" PAYMENTS " UNION ALL " STRAYS " LIMIT $5) chosen",
                 DB_ARGS(run->source->scope, run->event_id, run->from, run->before,
                         text_of_integer(action.arena, most)),
                 err);
    return counted != NULL && text_to_count(span_of(counted), count);
}

bool action_recheck(struct action action, struct rechecking *run, struct error *err) {
    static const char payments[] = PAYMENTS " AND subject > $5 ORDER BY 1 LIMIT 1000";
    static const char strays[] = STRAYS " AND event_id > $5 ORDER BY 1 LIMIT 1000";
    return recheck_each(action, run, payments, recheck_payment, err) &&
           recheck_each(action, run, strays, recheck_stray, err);
}

#include "http/responder.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "http/journal.h"
#include "http/order_routes.h"
#include "http/problem.h"
#include "intake/intake.h"
#include "provider/verify.h"
#include "spool/rejection_counts.h"

#include <string.h>

enum {
    REFUSALS_LOGGED_A_MINUTE = 30, /* per source and reason, so that a flood cannot fill the log */
    DEFAULT_BODY_BYTES = 1024 * 1024,
};

struct turn {
    struct exchange *exchange;
    struct arena arena;
    const char *query;  /* of the URL; may be NULL */
    struct buffer body; /* of a webhook that comes by GET, its query */
    const struct source *source;
    struct receipt receipt;
    bool is_health, is_orders;
    const char *answer; /* JSON, for all but a webhook */
};

/* Only REQUEST_URI means the same on every server, and survives a rewrite. */
static const char *last_segment(struct turn *turn) {
    const char *path = exchange_variable(turn->exchange, "REQUEST_URI");
    path = path ? path : exchange_variable(turn->exchange, "PATH_INFO");
    size_t end = path ? strcspn(path, "?") : 0;
    while (end > 0 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return end > start ? arena_copy(&turn->arena, path + start, end - start) : "";
}

/* As the sender wrote and signed it. In QUERY_STRING, lighttpd has respelled the escapes. */
static const char *query_as_sent(struct turn *turn) {
    const char *query = url_query(&turn->arena, exchange_variable(turn->exchange, "REQUEST_URI"));
    return query ? query : exchange_variable(turn->exchange, "QUERY_STRING");
}

static bool check_health(struct site *site, struct turn *turn, struct error *err) {
    const char *silence_s = text_of_integer(&turn->arena, site->config->alerts.poller_silence_s);
    struct rows *rows =
        db_call(site->db, "SELECT paidonce.healthy($1) AS healthy", DB_ARGS(silence_s), err);
    bool ok =
        rows != NULL &&
        (rows_boolean(rows, 0, "healthy") ||
         FAIL(err, CAUSE_SYSTEM,
              "no poller has run lately, or the database takes no writes; see `paidonce check`"));
    rows_free(rows);
    turn->answer = "{\"status\":\"ok\"}";
    return ok;
}

static bool serve_orders(struct site *site, struct turn *turn, struct error *err) {
    turn->answer =
        order_routes_serve(site, turn->exchange, buffer_span(&turn->body), &turn->arena, err);
    return turn->answer != NULL;
}

static bool find_source(struct site *site, struct turn *turn, const char *name, const char *method,
                        struct error *err) {
    turn->source = config_source(site->config, name);
    if (turn->source == NULL)
        return FAIL(err, CAUSE_NOT_FOUND, "the URL's last segment is no configured source");
    if (text_equal(method, "POST"))
        return true;
    if (!text_equal(method, "GET") || !provider_takes_get(&turn->source->provider, turn->query))
        return FAIL(err, CAUSE_METHOD, "not a POST; a redirect on the way turns one into a GET");
    turn->body.size = 0;
    buffer_add_text(&turn->body, turn->query);
    return true;
}

static bool serve(struct responder *responder, struct turn *turn, struct error *err) {
    struct site *site = &responder->site;
    struct exchange *exchange = turn->exchange;
    const char *name = last_segment(turn), *method = exchange_variable(exchange, "REQUEST_METHOD");
    turn->query = query_as_sent(turn);
    turn->is_orders = order_routes_match(site->config, name, method);
    turn->is_health =
        strcmp(name, "health") == 0 && (text_equal(method, "GET") || text_equal(method, "HEAD"));
    size_t limit = turn->is_orders ? ORDER_BODY_BYTES
                   : site->config  ? (size_t)site->config->http.max_body_bytes
                                   : DEFAULT_BODY_BYTES;
    struct error body_err;
    bool has_body = exchange_read_body(exchange, limit, &turn->body, &body_err);
    if (!site_usable(site, exchange, err))
        return false;

    patience_apply(&responder->patience, exchange, site->db);
    if (turn->is_health)
        return check_health(site, turn, err);
    if (!(turn->is_orders ? order_routes_authorize(site->config, exchange, &turn->arena, err)
                          : find_source(site, turn, name, method, err)))
        return false;
    if (!has_body) {
        *err = body_err;
        return false;
    }
    if (turn->is_orders)
        return serve_orders(site, turn, err);
    struct signed_message message = {.headers = exchange_headers(exchange, &turn->arena),
                                     .body = buffer_span(&turn->body),
                                     .query = turn->query};
    return intake_deliver((struct intake){site->config, site->db, &turn->arena}, turn->source,
                          message, exchange_variable(exchange, "REMOTE_ADDR"), &turn->receipt, err);
}

/* False if the provider takes any answer. */
static bool write_required_answer(struct turn *turn, struct buffer *out) {
    const struct provider *provider = &turn->source->provider;
    const char *body = provider_answer(&turn->arena, provider, buffer_span(&turn->body));
    if (body != NULL)
        buffer_printf(out,
                      "Status: 200 OK\r\nContent-Type: %s\r\nCache-Control: no-store\r\n\r\n%s",
                      provider->answer.content_type, body);
    return body != NULL;
}

static void write_success(struct turn *turn, struct buffer *out) {
    if (turn->source != NULL && write_required_answer(turn, out))
        return;
    const struct receipt *receipt = &turn->receipt;
    buffer_add_text(out, "Status: 200 OK\r\nContent-Type: application/json\r\n"
                         "Cache-Control: no-store\r\n\r\n");
    if (turn->answer != NULL) {
        buffer_printf(out, "%s\n", turn->answer);
        return;
    }
    /* Of a batch: applied, if any event was. */
    const char *decision = receipt->committed ? receipt->decisions[0] : receipt->notice.decision;
    for (size_t i = 1; i < receipt->committed; i++)
        if (strcmp(receipt->decisions[i], "applied") == 0 || strcmp(decision, "duplicate") == 0)
            decision = receipt->decisions[i];
    buffer_printf(out, "{\"decision\":\"%s\"", decision);
    for (size_t i = 0; receipt->committed > 1 && i < receipt->committed; i++)
        buffer_printf(out, "%s\"%s\"", i == 0 ? ",\"decisions\":[" : ",", receipt->decisions[i]);
    buffer_add_text(out, receipt->committed > 1 ? "]}\n" : "}\n");
}

/* Lets `paidonce probe` see what the way here did to its request. That tells a sender nothing about
 * any key, only about what it sent itself. */
static const char *describe_arrival(struct turn *turn, const struct problem *problem) {
    const char *query = exchange_variable(turn->exchange, "QUERY_STRING");
    if (problem->status != 400 || turn->is_orders || query == NULL ||
        strstr(query, EVENT_PROBE_QUERY) == NULL)
        return "";
    return arena_printf(&turn->arena, ",\"body_sha256\":\"%s\",\"signature_seen\":%s",
                        sha256_hex(&turn->arena, buffer_span(&turn->body)),
                        problem->cause == CAUSE_NO_SIGNATURE ? "false" : "true");
}

static void log_committed(const struct config *config, struct turn *turn, int status) {
    /* A stranger gets a line only with a row, which the cap on those bounds. */
    const char *decision = turn->receipt.notice.decision;
    if (text_equal(decision, "noticed") || (decision != NULL && turn->receipt.notice.is_signed))
        journal_write(config, turn->exchange,
                      (struct journal_line){turn->source->name, turn->receipt.notice.id, "notice",
                                            decision, NULL, status});
    for (size_t i = 0; i < turn->receipt.committed; i++) {
        const struct event *event = &turn->receipt.events.items[i];
        journal_write(config, turn->exchange,
                      (struct journal_line){turn->source->name, event->id, event->type,
                                            turn->receipt.decisions[i], event->note, status});
    }
}

static void log_failure(const struct config *config, struct turn *turn,
                        const struct problem *problem, const struct error *err) {
    struct journal_line line = {.source = turn->source ? turn->source->name : REJECTION_NO_SOURCE,
                                .decision = turn->is_health ? "unhealthy" : problem->reason,
                                .cause = err->detail,
                                .status = problem->status};
    int64_t count =
        config ? rejection_counts_add(&config->spool, line.source, line.decision, clock_unix()) : 0;
    bool genuine = turn->receipt.committed < turn->receipt.events.count;
    if (genuine) {
        line.event_id = turn->receipt.events.items[turn->receipt.committed].id;
        line.event_type = turn->receipt.events.items[turn->receipt.committed].type;
    } else if (count == REFUSALS_LOGGED_A_MINUTE) {
        line.cause = arena_printf(&turn->arena, "%s; more of these in this minute are only counted",
                                  err->detail);
    }
    if (genuine || count <= REFUSALS_LOGGED_A_MINUTE)
        journal_write(config, turn->exchange, line);
}

void responder_answer(void *user, struct exchange *exchange) {
    struct responder *responder = user;
    struct site *site = &responder->site;
    struct error err;
    if (!site_refresh(site, exchange, &err) && site->config != NULL) {
        error_wrap(&err, "keeping the last good configuration");
        journal_write(site->config, exchange, (struct journal_line){.cause = err.detail});
    }

    struct turn turn = {.exchange = exchange};
    struct buffer answer = {0};
    bool ok = serve(responder, &turn, &err);
    if (turn.receipt.events.count > 0 || turn.receipt.notice.id != NULL || turn.is_health ||
        turn.is_orders)
        patience_learn(&responder->patience, exchange, ok ? CAUSE_NONE : err.cause);
    const struct problem *problem = ok ? NULL : problem_of(err.cause);
    log_committed(site->config, &turn, ok ? 200 : problem->status);
    if (ok) {
        write_success(&turn, &answer);
    } else {
        log_failure(site->config, &turn, problem, &err);
        problem_write(problem, &err, describe_arrival(&turn, problem), &answer);
    }
    exchange_write(exchange, buffer_span(&answer));
    buffer_free(&answer);
    buffer_free(&turn.body);
    arena_free(&turn.arena);
}

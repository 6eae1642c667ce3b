#include "http/responder.h"

#include "base/encoding.h"
#include "http/problem.h"
#include "http/refusals.h"
#include "http/routes.h"
#include "intake/intake.h"
#include "rules/request.h"
#include "spool/rejection_counts.h"
#include "store/schema.h"

#include <string.h>

enum { DEFAULT_BODY_BYTES = 1024 * 1024 };

struct request {
    struct exchange *exchange;
    struct arena arena;
    const char *query;  /* of the URL; may be NULL */
    struct buffer body; /* of a webhook that comes by GET, its query */
    const struct source *source;
    struct receipt receipt;
    bool is_health;
    route_server *route; /* NULL for a webhook */
    const char *answer;  /* JSON, for all but a webhook */
};

/* Only REQUEST_URI means the same on every server, and survives a rewrite. */
static const char *path_of(struct request *request) {
    const char *path = exchange_variable(request->exchange, "REQUEST_URI");
    path = path ? path : exchange_variable(request->exchange, "PATH_INFO");
    size_t end = path ? strcspn(path, "?") : 0;
    while (end > 0 && path[end - 1] == '/')
        end--;
    return end > 0 ? arena_copy(&request->arena, path, end) : "";
}

/* As the sender wrote and signed it. In QUERY_STRING, lighttpd has respelled the escapes. */
static const char *query_as_sent(struct request *request) {
    const char *query =
        url_query(&request->arena, exchange_variable(request->exchange, "REQUEST_URI"));
    return query ? query : exchange_variable(request->exchange, "QUERY_STRING");
}

static bool check_health(struct site *site, struct request *request, struct error *err) {
    const char *silence_s = text_of_integer(&request->arena, site->config->alerts.poller_silence_s);
    struct rows *rows = db_call(site->db, "SELECT paidonce.healthy($1, $2) AS healthy",
                                DB_ARGS(schema_revision(), silence_s), err);
    bool ok =
        rows != NULL &&
        (rows_boolean(rows, 0, "healthy") ||
         FAIL(err, CAUSE_SYSTEM,
              "payments cannot be booked, or no poller has run lately; see `paidonce check`"));
    rows_free(rows);
    request->answer = "{\"status\":\"ok\"}";
    return ok;
}

static bool takes_webhook(const struct source *source, const char *method, const char *query) {
    return text_equal(method, "POST") ||
           (text_equal(method, "GET") && provider_takes_get(&source->provider, query));
}

/* A source keeps its URL even if that reads as a route. Only the token then leads to the route. */
static route_server *find_route(const struct config *config, struct request *request,
                                const char *path, const char *name, const char *method) {
    route_server *route = routes_find(config, method, path);
    const struct source *namesake = route ? config_source(config, name) : NULL;
    if (namesake != NULL && takes_webhook(namesake, method, request->query) &&
        !routes_authorize(config, request->exchange, &request->arena, &(struct error){0}))
        return NULL;
    return route;
}

static bool serve_route(struct site *site, struct request *request, struct error *err) {
    struct route_call call = {site, &request->arena, request->query, buffer_span(&request->body)};
    request->answer = request->route(&call, err);
    return request->answer != NULL;
}

/* It is signed with our own copy of the secret, and so says nothing of the provider's requests. */
static bool is_probe(const struct request *request) {
    return strstr(buffer_text(&request->body), EVENT_PROBE_PREFIX) != NULL;
}

static bool find_source(struct site *site, struct request *request, const char *name,
                        const char *method, struct error *err) {
    request->source = config_source(site->config, name);
    bool may_be_webhook = text_equal(method, "POST") || (request->query && *request->query);
    if (request->source == NULL && !is_probe(request))
        refusals_count_astray(site->config, exchange_headers(request->exchange, &request->arena));
    if (request->source == NULL)
        return FAIL(err, may_be_webhook ? CAUSE_NOT_FOUND : CAUSE_NO_PAGE,
                    "the URL's last segment is no configured source");
    if (!takes_webhook(request->source, method, request->query))
        return FAIL(err, CAUSE_METHOD, "not a POST; a redirect on the way turns one into a GET");
    if (text_equal(method, "POST"))
        return true;
    request->body.size = 0;
    buffer_add_text(&request->body, request->query);
    return true;
}

static bool serve(struct responder *responder, struct request *request, struct error *err) {
    struct site *site = &responder->site;
    struct exchange *exchange = request->exchange;
    const char *path = path_of(request), *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path,
               *method = exchange_variable(exchange, "REQUEST_METHOD");
    request->query = query_as_sent(request);
    request->route = find_route(site->config, request, path, name, method);
    request->is_health =
        strcmp(name, "health") == 0 && (text_equal(method, "GET") || text_equal(method, "HEAD"));
    size_t limit = request->route ? ROUTE_BODY_BYTES
                   : site->config ? (size_t)site->config->http.max_body_bytes
                                  : DEFAULT_BODY_BYTES;
    struct error body_err;
    bool has_body = exchange_read_body(exchange, limit, &request->body, &body_err);
    if (!site_usable(site, exchange, err))
        return false;

    db_deadline_apply(&responder->deadline, exchange, site->db);
    if (request->is_health)
        return check_health(site, request, err);
    if (!(request->route ? routes_authorize(site->config, exchange, &request->arena, err)
                         : find_source(site, request, name, method, err)))
        return false;
    if (!has_body) {
        *err = body_err;
        return false;
    }
    if (request->route != NULL)
        return serve_route(site, request, err);
    struct signed_message message = {.headers = exchange_headers(exchange, &request->arena),
                                     .body = buffer_span(&request->body),
                                     .query = request->query};
    return intake_deliver((struct intake){site->config, site->db, &request->arena}, request->source,
                          message, exchange_variable(exchange, "REMOTE_ADDR"), &request->receipt,
                          err);
}

/* False if the provider takes any answer. */
static bool write_required_answer(struct request *request, struct buffer *out) {
    const struct provider *provider = &request->source->provider;
    const char *body = provider_answer(&request->arena, provider, buffer_span(&request->body));
    if (body != NULL)
        buffer_printf(out,
                      "Status: 200 OK\r\nContent-Type: %s\r\nCache-Control: no-store\r\n\r\n%s",
                      provider->answer.content_type, body);
    return body != NULL;
}

static void write_success(struct request *request, struct buffer *out) {
    if (request->source != NULL && write_required_answer(request, out))
        return;
    const struct receipt *receipt = &request->receipt;
    buffer_add_text(out, "Status: 200 OK\r\nContent-Type: application/json\r\n"
                         "Cache-Control: no-store\r\n\r\n");
    if (request->answer != NULL) {
        buffer_printf(out, "%s\n", request->answer);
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
static const char *describe_arrival(struct request *request, const struct problem *problem) {
    const char *query = exchange_variable(request->exchange, "QUERY_STRING");
    if (problem->status != 400 || request->route != NULL || query == NULL ||
        strstr(query, EVENT_PROBE_QUERY) == NULL)
        return "";
    return arena_printf(&request->arena, ",\"body_sha256\":\"%s\",\"signature_seen\":%s",
                        sha256_hex(&request->arena, buffer_span(&request->body)),
                        problem->cause == CAUSE_NO_SIGNATURE ? "false" : "true");
}

static void log_committed(const struct config *config, struct request *request, int status) {
    /* An unsigned notice is logged only if it added a row. Rows are capped, so a flood is too. */
    const char *decision = request->receipt.notice.decision;
    if (text_equal(decision, "noticed") || (decision != NULL && request->receipt.notice.is_signed))
        request_log_write(config, request->exchange,
                          (struct request_log_line){request->source->name,
                                                    request->receipt.notice.id, "notice", decision,
                                                    NULL, status});
    for (size_t i = 0; i < request->receipt.committed; i++) {
        const struct event *event = &request->receipt.events.items[i];
        request_log_write(config, request->exchange,
                          (struct request_log_line){request->source->name, event->id, event->type,
                                                    request->receipt.decisions[i], event->note,
                                                    status});
    }
}

static void log_failure(const struct config *config, struct request *request,
                        const struct problem *problem, const struct error *err) {
    struct request_log_line line = {.source = request->source ? request->source->name
                                                              : REJECTION_NO_SOURCE,
                                    .decision = request->is_health ? "unhealthy" : problem->reason,
                                    .cause = err->detail,
                                    .status = problem->status};
    bool genuine = request->receipt.committed < request->receipt.events.count;
    if (genuine) {
        line.event_id = request->receipt.events.items[request->receipt.committed].id;
        line.event_type = request->receipt.events.items[request->receipt.committed].type;
    }
    struct request_log_line counted = line;
    if (problem->status == 400 && is_probe(request))
        counted.decision = "probe";
    bool is_wanted = refusals_count(config, request->exchange, &request->arena, &counted);
    line.cause = genuine ? line.cause : counted.cause;
    if (genuine || is_wanted)
        request_log_write(config, request->exchange, line);
}

/* Anyone can send an unsigned notice, so that shows nothing of a source that has a secret. */
static void note_acceptance(const struct config *config, const struct request *request) {
    const struct receipt *receipt = &request->receipt;
    if (request->source != NULL && !is_probe(request) &&
        (receipt->committed > 0 || receipt->notice.is_signed || request->source->keys.count == 0))
        rejection_counts_accept(&config->spool, request->source->name);
}

void responder_answer(void *user, struct exchange *exchange) {
    struct responder *responder = user;
    struct site *site = &responder->site;
    struct error err;
    if (!site_refresh(site, exchange, &err) && site->config != NULL) {
        error_wrap(&err, "keeping the last good configuration");
        request_log_write(site->config, exchange, (struct request_log_line){.cause = err.detail});
    }

    struct request request = {.exchange = exchange};
    struct buffer answer = {0};
    bool ok = serve(responder, &request, &err);
    if (request.receipt.events.count > 0 || request.receipt.notice.id != NULL ||
        request.is_health || request.route != NULL)
        db_deadline_learn(&responder->deadline, exchange, ok ? CAUSE_NONE : err.cause);
    const struct problem *problem = ok ? NULL : problem_of(err.cause);
    log_committed(site->config, &request, ok ? 200 : problem->status);
    if (ok) {
        note_acceptance(site->config, &request);
        write_success(&request, &answer);
    } else if (request.receipt.is_spooled && request.source->provider.shop.section != NULL) {
        /* A shop sends nothing again, and disables a webhook that keeps failing. */
        log_failure(site->config, &request,
                    &(struct problem){.status = 200, .reason = "unavailable"}, &err);
        request.answer = "{\"decision\":\"spooled\"}";
        write_success(&request, &answer);
    } else {
        if (err.cause != CAUSE_NOT_COVERED) /* which is an answer, and nobody's fault */
            log_failure(site->config, &request, problem, &err);
        problem_write(problem, &err, describe_arrival(&request, problem), &answer);
    }
    exchange_write(exchange, buffer_span(&answer));
    buffer_free(&answer);
    buffer_free(&request.body);
    arena_free(&request.arena);
}

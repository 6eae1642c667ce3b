#include "console/console.h"

#include "base/clock.h"
#include "console/act.h"
#include "console/books.h"
#include "console/guard.h"
#include "console/html.h"
#include "console/multipart.h"
#include "console/pages.h"
#include "console/token.h"
#include "document/form.h"
#include "http/request_log.h"

enum {
    QUERY_TIMEOUT_MS = 15000,
    FORM_BYTES = 64 * 1024,
    UPLOAD_FORM_BYTES = UPLOAD_BYTES / 3 * 4 + FORM_BYTES, /* a file comes back in base64 */
    UPLOAD_DEADLINE_MS = 120000,
};

/* The status for each cause that is the visitor's to mend. Any other is a 503. */
static const char *status_of(enum cause cause) {
    static const struct {
        enum cause cause;
        const char *status;
    } statuses[] = {
        {CAUSE_INPUT, "400 Bad Request"},        {CAUSE_USAGE, "400 Bad Request"},
        {CAUSE_INCOMPLETE, "400 Bad Request"},   {CAUSE_BAD_SIGNATURE, "403 Forbidden"},
        {CAUSE_NOT_FOUND, "404 Not Found"},      {CAUSE_METHOD, "405 Method Not Allowed"},
        {CAUSE_TOO_SLOW, "408 Request Timeout"}, {CAUSE_TOO_LARGE, "413 Content Too Large"},
    };
    for (size_t i = 0; i < COUNT(statuses); i++)
        if (statuses[i].cause == cause)
            return statuses[i].status;
    return NULL;
}

static const char unavailable[] = "503 Service Unavailable";

/* The console's own configuration need not name the sources. */
static bool may_have_subscriptions(const struct config *config) {
    for (size_t i = 0; i < config->sources.count; i++)
        if (config->sources.items[i].subscriptions)
            return true;
    return config->sources.count == 0;
}

static void log_failure(struct visit *visit, const struct error *err) {
    request_log_write(visit->config, visit->exchange,
                      (struct request_log_line){.status = 503, .cause = err->detail});
}

static void send_failure(struct visit *visit, const struct error *err) {
    const char *status = status_of(err->cause), *message = err->detail;
    if (status == NULL) {
        log_failure(visit, err);
        status = unavailable;
        json_add_boolean(visit->data, "of_database", err->cause != CAUSE_CONFIG);
        if (err->cause == CAUSE_DB_DOWN)
            message = "The database cannot be reached, so nothing can be said of this.";
    }
    json_add_text(visit->data, "title", status + sizeof "404");
    json_add_text(visit->data, "message", message);
    html_send(visit->exchange, status, "problem", visit->data);
}

/* A template shows its forms if it has a `token`. */
static bool offer_forms(struct visit *visit, struct error *err) {
    struct signer signer = {0};
    if (visit->config->console.actions && !signer_open(visit, &signer, err))
        return false;
    json_add_text(visit->data, "token", signer.key ? token_issue(signer) : NULL);
    json_add_boolean(visit->data, "lacks_grant", visit->config->console.actions && !signer.key);
    return true;
}

static bool read_page(struct visit *visit, const struct page *page, struct error *err) {
    if (page->needs == PAGE_CONNECTS_ITSELF)
        return page->read(visit, err);
    if (!db_begin(visit->db, DB_SNAPSHOT, err)) {
        if (err->cause != CAUSE_DB_SCHEMA) /* so that it does not wait a second time */
            db_set_deadline(visit->db, clock_ms());
        page->read(visit, &(struct error){0});
        db_set_deadline(visit->db, 0);
        return false;
    }
    /* Compiling a query takes longer than any page may, and so does a merge join that walks an
     * index from its end to the page's first row. */
    bool ok =
        db_exec(
            visit->db,
            "SELECT set_config('jit', 'off', true), set_config('enable_mergejoin', 'off', true)",
            DB_NO_ARGS, err) &&
        offer_forms(visit, err) && page->read(visit, err);
    db_end(visit->db, false, err);
    return ok;
}

static bool send_page(struct visit *visit, const char *name, const char *status,
                      struct error *err) {
    const struct page *page = pages_find(name);
    if (page == NULL)
        return FAIL(err, CAUSE_NOT_FOUND, "There is no such page.");
    json_add_text(visit->data, "title", page->title);
    json_add_boolean(visit->data, arena_printf(&visit->arena, "on_%s", page->name), true);
    bool ok = read_page(visit, page, err);
    if (!ok && err->cause == CAUSE_USAGE) {
        json_add_text(visit->data, "slip", err->detail);
        status = status_of(err->cause);
    } else if (!ok) {
        if (page->needs != PAGE_BEARS_OUTAGE || status_of(err->cause) != NULL)
            return false;
        log_failure(visit, err);
        json_add_boolean(visit->data, "outage", true);
        json_add_boolean(visit->data, "refused",
                         err->cause == CAUSE_DB_SCHEMA || err->cause == CAUSE_DB_REFUSED);
        status = unavailable;
    }
    html_send(visit->exchange, status, page->name, visit->data);
    return true;
}

static bool answer_get(struct visit *visit, struct error *err) {
    const char *query = exchange_variable(visit->exchange, "QUERY_STRING");
    visit->fields = form_parse(span_of(query ? query : ""), err);
    const char *name = visit_field(visit, "page");
    return books_is_download(name) ? books_download(visit, name, err)
                                   : send_page(visit, name ? name : "overview", "200 OK", err);
}

static bool read_form(struct visit *visit, struct error *err) {
    const char *type = exchange_variable(visit->exchange, "CONTENT_TYPE");
    bool is_upload = type != NULL && text_after(type, "multipart/form-data") != NULL;
    struct buffer body = {0};
    bool ok = exchange_read_body_within(visit->exchange, is_upload ? UPLOAD_FORM_BYTES : FORM_BYTES,
                                        UPLOAD_DEADLINE_MS, &body, err);
    if (ok)
        visit->fields = is_upload ? multipart_parse(type, buffer_span(&body))
                                  : form_parse(buffer_span(&body), err);
    buffer_free(&body);
    if (!ok && err->cause == CAUSE_TOO_LARGE)
        return FAIL(err, CAUSE_TOO_LARGE, "The form is too large. A file may have up to %d MiB.",
                    UPLOAD_BYTES >> 20);
    return ok && (visit->fields != NULL || FAIL(err, CAUSE_INPUT, "This form is damaged."));
}

static bool answer_post(struct visit *visit, struct error *err) {
    if (!read_form(visit, err))
        return false;
    const struct remedy *remedy = remedies_find(visit_field(visit, "action"));
    if (remedy == NULL)
        return FAIL(err, CAUSE_INPUT, "This form is damaged.");
    json_add_boolean(visit->data, "posted", true);
    if (act_on_form(visit, remedy, err)) {
        html_send(visit->exchange, "200 OK", "act", visit->data);
        return true;
    }
    const char *status = status_of(err->cause);
    if (remedy->page == NULL || status == NULL || err->cause == CAUSE_BAD_SIGNATURE)
        return false;
    json_add_text(visit->data, "slip", err->detail);
    return send_page(visit, remedy->page, status, err);
}

static bool admit(struct site *site, struct visit *visit, bool is_post, struct error *err) {
    struct exchange *exchange = visit->exchange;
    const char *method = exchange_variable(exchange, "REQUEST_METHOD"),
               *why_not = guard_login(exchange);
    if (why_not == NULL && is_post)
        why_not = guard_origin(exchange);
    if (why_not != NULL)
        return FAIL(err, CAUSE_BAD_SIGNATURE, "%s", why_not);
    visit->user = text_as_utf8(&visit->arena, span_of(exchange_variable(exchange, "REMOTE_USER")));
    json_add_text(visit->data, "user", visit->user);

    site_refresh(site, exchange, err);
    if (!site_usable(site, exchange, err))
        return false;
    visit->config = site->config;
    visit->db = site->db;
    db_set_timeout(site->db, QUERY_TIMEOUT_MS);
    json_add_boolean(visit->data, "test_mode", site->config->database.test_mode);
    json_add_boolean(visit->data, "has_subscriptions", may_have_subscriptions(site->config));
    json_add_boolean(visit->data, "may_act", site->config->console.actions);
    return text_equal(method, "GET") || text_equal(method, "HEAD") ||
           (is_post && site->config->console.actions) ||
           FAIL(err, CAUSE_METHOD, "This console changes nothing without [console] actions = yes.");
}

void console_answer(void *site, struct exchange *exchange) {
    struct error err;
    struct visit visit = {.exchange = exchange, .data = memory_must(json_object_new_object())};
    bool is_post = text_equal(exchange_variable(exchange, "REQUEST_METHOD"), "POST");
    bool admitted = admit(site, &visit, is_post, &err);
    if (!admitted || !is_post) /* it is of no use, but must be read before the answer */
        exchange_read_body(exchange, 0, &(struct buffer){0}, &(struct error){0});
    if (!admitted || !(is_post ? answer_post : answer_get)(&visit, &err))
        send_failure(&visit, &err);
    json_object_put(visit.fields);
    json_object_put(visit.data);
    arena_free(&visit.arena);
}

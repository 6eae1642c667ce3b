#include "console/console.h"

#include "base/clock.h"
#include "console/act.h"
#include "console/books.h"
#include "console/guard.h"
#include "console/html.h"
#include "console/inputs.h"
#include "console/multipart.h"
#include "console/pages.h"
#include "console/token.h"
#include "console/upload.h"
#include "document/form.h"
#include "http/request_log.h"
#include "report/typed.h"

enum {
    QUERY_TIMEOUT_MS = 15000,
    FORM_BYTES = 64 * 1024,
    UPLOAD_FORM_BYTES = UPLOAD_BYTES / 3 * 7 + FORM_BYTES, /* a file, and the last in base64 */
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

static const char *query_of(struct visit *visit) {
    const char *query = exchange_variable(visit->exchange, "QUERY_STRING");
    return text_as_utf8(&visit->arena, span_of(query ? query : ""));
}

/* What the head and the foot of every page show. A form is sent to `here`, the list that it is on.
 */
static void add_frame(struct visit *visit) {
    json_add_text(visit->data, "user", visit->user);
    json_add_text(visit->data, "here", query_of(visit));
    json_add_boolean(visit->data, "test_mode", visit->config->database.test_mode);
    json_add_boolean(visit->data, "has_subscriptions", may_have_subscriptions(visit->config));
    json_add_boolean(visit->data, "may_act", visit->config->console.actions);
}

static bool send_page(struct visit *visit, struct error *err) {
    const char *name = visit_field(visit, "page"), *status = "200 OK";
    name = name ? name : "overview";
    const struct page *page = pages_find(name);
    if (page == NULL)
        return FAIL(err, CAUSE_NOT_FOUND, "There is no such page.");
    json_add_text(visit->data, "title", page->title);
    json_add_boolean(visit->data, arena_printf(&visit->arena, "on_%s", name), true);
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
    visit->fields = form_parse(span_of(query_of(visit)), err);
    const char *name = visit_field(visit, "page");
    return books_is_download(name) ? books_download(visit, name, err) : send_page(visit, err);
}

static bool read_form(struct visit *visit, struct error *err) {
    const char *type = exchange_variable(visit->exchange, "CONTENT_TYPE");
    bool is_upload = visit->config->console.actions && type != NULL &&
                     text_after(type, "multipart/form-data") != NULL;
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

/* Some servers refuse a URL with a pasted tab in it. So what is typed to look something up comes as
 * a POST, and is sent on to a clean URL. */
static void send_on(struct visit *visit) {
    struct buffer query = {0};
    struct json_object_iter field;
    json_object_object_foreachC(visit->fields, field) json_add_text(
        visit->fields, field.key, typed_line(&visit->arena, visit_bytes(visit, field.key)));
    form_write(visit->fields, &query);
    html_send_head(visit->exchange, "303 See Other",
                   arena_printf(&visit->arena, "Location: ?%s\r\n", buffer_text(&query)));
    buffer_free(&query);
}

/* Shows the result above the page that the form was sent to, or else alone. */
static void send_result(struct visit *visit) {
    struct json_object *result = visit->data;
    struct error err;
    visit->data = memory_must(json_object_new_object());
    json_add(visit->data, "result", result);
    add_frame(visit);
    json_object_put(visit->fields);
    visit->fields = form_parse(span_of(query_of(visit)), &err);
    if (!send_page(visit, &err))
        html_send(visit->exchange, "200 OK", "result", visit->data);
}

static void send_form_again(struct visit *visit, const struct form *form,
                            const struct error *slip) {
    const char *status = slip ? status_of(slip->cause) : "200 OK";
    if (status == NULL)
        log_failure(visit, slip);
    inputs_offer(visit, form, slip);
    html_send(visit->exchange, status ? status : unavailable, "form", visit->data);
}

static bool answer_post(struct visit *visit, struct error *err) {
    if (!read_form(visit, err))
        return false;
    const struct form *form = forms_find(visit_field(visit, "action"));
    if (form == NULL && visit_field(visit, "page") != NULL) {
        send_on(visit);
        return true;
    }
    const char *why_not = guard_origin(visit->exchange);
    if (why_not != NULL)
        return FAIL(err, CAUSE_BAD_SIGNATURE, "%s", why_not);
    if (!visit->config->console.actions)
        return FAIL(err, CAUSE_METHOD,
                    "This console changes nothing without [console] actions = yes.");
    if (form == NULL)
        return FAIL(err, CAUSE_INPUT, "This form is damaged.");
    json_add_text(visit->data, "token", visit_field(visit, "token")); /* until there is a new one */
    if (visit_field(visit, "edit") != NULL)
        send_form_again(visit, form, NULL);
    else if (!act_on_form(visit, form, err))
        send_form_again(visit, form, err);
    else if (json_member_integer(visit->data, "asking"))
        html_send(visit->exchange, "200 OK", "confirm", visit->data);
    else
        send_result(visit);
    return true;
}

static bool admit(struct site *site, struct visit *visit, bool is_post, struct error *err) {
    struct exchange *exchange = visit->exchange;
    const char *method = exchange_variable(exchange, "REQUEST_METHOD"),
               *why_not = guard_login(exchange);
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
    add_frame(visit);
    return is_post || text_equal(method, "GET") || text_equal(method, "HEAD") ||
           FAIL(err, CAUSE_METHOD, "The console takes no such request.");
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

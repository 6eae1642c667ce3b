#include "console/console.h"

#include "console/html.h"
#include "console/pages.h"
#include "http/journal.h"
#include "report/listing.h"

enum { QUERY_TIMEOUT_MS = 15000, BODY_BYTES = 1024 };

static bool is_private(const struct exchange *exchange) {
    const char *https = exchange_variable(exchange, "HTTPS"),
               *address = exchange_variable(exchange, "REMOTE_ADDR");
    return text_equal(https, "on") || text_equal(https, "ON") || text_equal(https, "1") ||
           text_equal(address, "::1") ||
           (address != NULL && (text_after(address, "127.") || text_after(address, "::ffff:127.")));
}

/* Returns why not, or NULL. */
static const char *refusal(const struct exchange *exchange) {
    const char *user = exchange_variable(exchange, "REMOTE_USER");
    if (user == NULL || *user == '\0')
        return "The web server has not logged anyone in. It must ask for a password at this "
               "address.";
    return is_private(exchange) ? NULL : "Use https to open the console.";
}

static void send_problem(struct exchange *exchange, const char *status, const char *message) {
    struct json_object *data = memory_must(json_object_new_object());
    json_add_text(data, "title", status + sizeof "404");
    json_add_text(data, "message", message);
    html_send(exchange, status, "problem", data);
    json_object_put(data);
}

static void send_failure(const struct site *site, struct exchange *exchange,
                         const struct error *err) {
    if (err->cause == CAUSE_INPUT) {
        send_problem(exchange, "400 Bad Request", err->detail);
        return;
    }
    journal_write(site->config, exchange,
                  (struct journal_line){.status = 503, .cause = err->detail});
    send_problem(exchange, "503 Service Unavailable",
                 "The console cannot read its configuration or the database. Its log says why.");
}

struct download {
    struct exchange *exchange;
    bool begun;
};

static bool send_rows(void *user, struct span bytes) {
    struct download *download = user;
    if (!download->begun)
        html_send_head(download->exchange, "200 OK",
                       "Content-Type: text/csv; charset=utf-8\r\n"
                       "Content-Disposition: attachment; filename=\"ledger.csv\"\r\n");
    download->begun = true;
    return exchange_write(download->exchange, bytes);
}

static bool send_ledger(struct visit *visit, struct error *err) {
    struct listing_filter filter = {0};
    struct download download = {.exchange = visit->exchange};
    if (!pages_period(visit, &filter.from, &filter.to, err))
        return false;
    if (listing_export(visit->db, LISTING_LEDGER, filter,
                       (struct export){EXPORT_CSV, send_rows, &download}, err))
        return true;
    if (download.begun) /* too late for a status */
        exchange_write(visit->exchange,
                       span_of("INCOMPLETE: the export broke off here; download it again\r\n"));
    return download.begun;
}

static bool send_page(struct visit *visit, struct error *err) {
    const char *name = exchange_parameter(visit->exchange, &visit->arena, "page");
    if (text_equal(name, "ledger.csv"))
        return send_ledger(visit, err);
    const struct page *page = pages_find(name ? name : "overview");
    if (page == NULL) {
        send_problem(visit->exchange, "404 Not Found", "There is no such page.");
        return true;
    }
    json_add_text(visit->data, "title", page->title);
    json_add_text(visit->data, "user", exchange_variable(visit->exchange, "REMOTE_USER"));
    json_add_boolean(visit->data, "test_mode", visit->config->database.test_mode);
    json_add_boolean(visit->data, arena_printf(&visit->arena, "on_%s", page->name), true);
    /* Compiling a query takes longer than any page may. */
    if (!db_exec(visit->db, "SET LOCAL jit = off", DB_NO_ARGS, err) || !page->read(visit, err))
        return false;
    html_send(visit->exchange, "200 OK", page->name, visit->data);
    return true;
}

static bool serve(struct site *site, struct exchange *exchange, struct error *err) {
    site_refresh(site, exchange, err);
    if (!site_usable(site, exchange, err))
        return false;
    db_set_timeout(site->db, QUERY_TIMEOUT_MS);
    if (!db_begin(site->db, DB_SNAPSHOT, err))
        return false;
    struct visit visit = {.exchange = exchange,
                          .config = site->config,
                          .db = site->db,
                          .data = memory_must(json_object_new_object())};
    bool ok = send_page(&visit, err);
    db_end(site->db, false, err);
    json_object_put(visit.data);
    arena_free(&visit.arena);
    return ok;
}

void console_answer(void *site, struct exchange *exchange) {
    struct error err;
    struct buffer body = {0};
    exchange_read_body(exchange, BODY_BYTES, &body, &err);
    buffer_free(&body);

    const char *method = exchange_variable(exchange, "REQUEST_METHOD"),
               *why_not = refusal(exchange);
    if (why_not != NULL)
        send_problem(exchange, "403 Forbidden", why_not);
    else if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        send_problem(exchange, "405 Method Not Allowed", "The console changes nothing.");
    else if (!serve(site, exchange, &err))
        send_failure(site, exchange, &err);
}

#include "console/books.h"

#include "base/timestamp.h"
#include "console/chart.h"
#include "console/html.h"
#include "console/paging.h"
#include "report/listing.h"
#include "report/query.h"
#include "report/typed.h"

#include <stdlib.h>

enum { MOST_DAYS_CHARTED = 93, DOWNLOAD_TIMEOUT_MS = 10 * 60 * 1000 };

/* All but the last are also the page's tabs, each with a query of its name. */
static const struct download {
    const char *page;
    enum listing listing;
    const char *extension, *type;
} downloads[] = {
    {"ledger.csv", LISTING_LEDGER, "csv", "text/csv"},
    {"fees.csv", LISTING_FEES, "csv", "text/csv"},
    {"payouts.csv", LISTING_PAYOUTS, "csv", "text/csv"},
    {"ledger.journal", LISTING_JOURNAL, "journal", "text/plain"},
};
enum { TABS = COUNT(downloads) - 1 };

/* The page's one form comes with the period that it showed, beside the one that was typed. */
static void drop_shown_period(struct visit *visit) {
    const char *month = visit_bytes(visit, "month").data, *shown = visit_bytes(visit, "shown").data;
    if (*month == '\0' || *shown == '\0')
        return;
    if (text_equal(shown, "days")) {
        json_object_object_del(visit->fields, "from");
        json_object_object_del(visit->fields, "to");
    } else if (visit_field(visit, "from") != NULL || visit_field(visit, "to") != NULL) {
        json_object_object_del(visit->fields, "month");
    }
}

static struct period_request read_request(struct visit *visit) {
    drop_shown_period(visit);
    return (struct period_request){visit_field(visit, "month"), visit_field(visit, "from"),
                                   visit_field(visit, "to"), .includes_to = true};
}

static bool enter_zone(struct visit *visit, struct error *err) {
    const char *zone = visit_field(visit, "zone");
    zone =
        period_enter_zone(visit->db, &visit->arena,
                          zone ? typed_plain(&visit->arena, zone) : visit->config->books.zone, err);
    json_add_text(visit->data, "zone", zone);
    return zone != NULL;
}

static void describe_month(struct visit *visit, const char *month) {
    static const char *const names[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
    struct arena *arena = &visit->arena;
    json_add_text(visit->data, "asked_month", month);
    json_add_text(visit->data, "month_name",
                  arena_printf(arena, "%s %.4s", names[strtol(month + 5, NULL, 10) - 1], month));
    json_add_text(visit->data, "month_before", period_month_after(arena, month, -1));
    json_add_text(visit->data, "month_after", period_month_after(arena, month, 1));
}

/* The days that the chart has a bar for; none if it is to have one for each month. */
static struct chart_days days_to_chart(struct arena *arena, struct period_request request) {
    int64_t first_s, end_s;
    const char *month = request.month;
    if (month != NULL) {
        request.from = arena_printf(arena, "%s-01", month);
        request.to = arena_printf(arena, "%s-01", period_month_after(arena, month, 1));
    }
    if (request.from == NULL || request.to == NULL || !timestamp_parse(request.from, &first_s) ||
        !timestamp_parse(request.to, &end_s))
        return (struct chart_days){0};
    int64_t count = (end_s - first_s) / DAY_S + (month == NULL);
    return (struct chart_days){first_s, count <= MOST_DAYS_CHARTED ? count : 0};
}

/* Adds `currencies`, each with the `spans` that its chart shows. */
static bool read_totals(struct visit *visit, struct period period, struct chart_days days,
                        struct error *err) {
    static const char *const extras[] = {"payouts", "top_ups", "credits", "debits", "other_shops"};
    struct json_object *data = visit->data, *row, *currency = NULL;
    if (!query_into(visit->db, "totals",
                    DB_ARGS(period.from, period.to, days.count > 0 ? "day" : "month"), data, err))
        return false;
    struct json_object *currencies = memory_must(json_object_new_array());
    json_add(data, "currencies", currencies);
    for (size_t i = 0; (row = json_row(data, "totals", i)) != NULL; i++)
        if (json_member_text(row, "span") == NULL) {
            json_append(currencies, currency = json_object_get(row));
            json_add(currency, "spans", memory_must(json_object_new_array()));
        } else {
            json_append(json_object_object_get(currency, "spans"), json_object_get(row));
        }
    for (size_t i = 0; (currency = json_row(data, "currencies", i)) != NULL; i++) {
        for (size_t j = 0; j < COUNT(extras); j++)
            json_add_boolean(currency, arena_printf(&visit->arena, "has_%s", extras[j]),
                             strtod(json_member_text(currency, extras[j]), NULL) != 0);
        chart_lay_out_money(currency, days);
    }
    return true;
}

static bool read_tab(struct visit *visit, struct period period, struct error *err) {
    const char *asked = visit_field(visit, "list"), *list = NULL, *after;
    for (size_t i = 0; i < TABS; i++) {
        const char *name = listing_names[downloads[i].listing];
        list = text_equal(name, asked) || (asked == NULL && i == 0) ? name : list;
    }
    if (list == NULL)
        return FAIL(err, CAUSE_INPUT, "This link is damaged.");
    json_add_text(visit->data, "list", list);
    json_add_boolean(visit->data, arena_printf(&visit->arena, "lists_%s", list), true);
    return paging_cursor(visit, &after, err) &&
           paging_query(visit, list, DB_ARGS(period.from, period.to, after, paging_limit(visit)),
                        text_equal(list, "ledger") ? "id" : NULL, err);
}

bool books_read(struct visit *visit, struct error *err) {
    struct period_request request = read_request(visit);
    struct period period;
    if (!enter_zone(visit, err))
        return false;
    if (request.month == NULL && request.from == NULL && request.to == NULL &&
        (request.month = db_value(visit->db, &visit->arena, query_text("latest_month"), DB_NO_ARGS,
                                  err)) == NULL)
        return false;
    if (!period_read(visit->db, &visit->arena, request, &period, err))
        return false;
    if (request.month != NULL)
        describe_month(visit, request.month);
    return read_tab(visit, period, err) &&
           read_totals(visit, period, days_to_chart(&visit->arena, request), err);
}

static const struct download *find_download(const char *name) {
    for (size_t i = 0; i < COUNT(downloads); i++)
        if (text_equal(downloads[i].page, name))
            return &downloads[i];
    return NULL;
}

bool books_is_download(const char *name) {
    return find_download(name) != NULL;
}

struct sending {
    struct exchange *exchange;
    const char *headers; /* NULL once they are sent */
};

static bool send_bytes(void *user, struct span bytes) {
    struct sending *sending = user;
    if (sending->headers != NULL)
        html_send_head(sending->exchange, "200 OK", sending->headers);
    sending->headers = NULL;
    return exchange_write(sending->exchange, bytes);
}

static bool send_file(struct visit *visit, const struct download *download, struct error *err) {
    struct listing_filter filter = {.by_occurred =
                                        text_equal(visit_field(visit, "by"), "occurred")};
    if (!enter_zone(visit, err) ||
        !period_read(visit->db, &visit->arena, read_request(visit), &filter.period, err))
        return false;
    struct sending sending = {
        visit->exchange, arena_printf(&visit->arena,
                                      "Content-Type: %s; charset=utf-8\r\n"
                                      "Content-Disposition: attachment; filename=\"%s%s%s.%s\"\r\n",
                                      download->type, listing_names[download->listing],
                                      *filter.period.label != '\0' ? "-" : "", filter.period.label,
                                      download->extension)};
    enum output_format format =
        text_equal(visit_field(visit, "mark"), "comma") ? OUTPUT_EXCEL_DECIMAL_COMMA : OUTPUT_EXCEL;
    db_set_timeout(visit->db, DOWNLOAD_TIMEOUT_MS);
    bool ok = listing_write(visit->db, download->listing, filter,
                            (struct output){format, send_bytes, &sending}, err);
    if (!ok && sending.headers == NULL) /* too late for a status */
        exchange_write(visit->exchange,
                       span_of("INCOMPLETE: the export broke off here; download it again\r\n"));
    return ok || sending.headers == NULL;
}

bool books_download(struct visit *visit, const char *name, struct error *err) {
    if (!db_begin(visit->db, DB_SNAPSHOT, err))
        return false;
    bool ok = send_file(visit, find_download(name), err);
    db_end(visit->db, false, err);
    return ok;
}

#include "report/period.h"

#include "base/timestamp.h"

#include <stdlib.h>
#include <string.h>

enum { MONTH_LENGTH = sizeof "2026-01" - 1, DAY_LENGTH = sizeof "2026-01-31" - 1 };

const char *period_enter_zone(struct db *db, struct arena *arena, const char *zone,
                              struct error *err) {
    zone = zone ? text_as_utf8(arena, span_of(zone)) : "UTC";
    const char *name = db_value(db, arena, "SELECT paidonce.zone_enter($1)", DB_ARGS(zone), err);
    if (!text_equal(name, ""))
        return name;
    error_set(err, CAUSE_USAGE,
              "%.64s is not the name of a time zone; name one as in Europe/Helsinki or UTC", zone);
    return NULL;
}

const char *period_month_after(struct arena *arena, const char *month, int months) {
    long count = 12 * strtol(month, NULL, 10) + strtol(month + 5, NULL, 10) - 1 + months;
    return arena_printf(arena, "%04ld-%02ld", count / 12, count % 12 + 1);
}

/* Gives text for zone_read, which ends in a Z only if the bound fixes the moment by itself. */
static bool read_bound(struct arena *arena, struct period_request request, bool is_end,
                       const char **bound, struct error *err) {
    const char *text = is_end ? request.to : request.from;
    int64_t unix_s;
    if (text == NULL)
        return true;
    size_t length = strlen(text);
    bool is_date = length >= DAY_LENGTH && text[4] == '-';
    /* 2026 or 20260131 would pass for seconds, and mean a day in 1970. */
    bool is_time = timestamp_parse(text, &unix_s) && (length >= DAY_LENGTH || unix_s == 0);
    if (request.includes_to && !(is_time && is_date && length == DAY_LENGTH))
        return FAIL(err, CAUSE_USAGE, "%.40s is not a day such as 2026-01-31", text);
    if (!is_time)
        return FAIL(err, CAUSE_USAGE, "--%s takes a time such as 2026-01-31 or 2026-01-31T12:00Z",
                    is_end ? "to" : "from");
    unix_s += is_end && request.includes_to ? DAY_S : 0;
    char *written = timestamp_format(unix_s, arena_alloc(arena, TIMESTAMP_SIZE));
    if (*written == '\0') /* past the year 9999 */
        return true;
    if (is_date && strpbrk(text + DAY_LENGTH, "Zz+-") == NULL)
        written[strlen(written) - 1] = '\0';
    *bound = written;
    return true;
}

static bool read_month(struct arena *arena, struct period_request request, struct period *period,
                       struct error *err) {
    if (request.from != NULL || request.to != NULL)
        return FAIL(err, CAUSE_USAGE, "a period is a month, or has a start and an end; not both");
    period->from = arena_printf(arena, "%s-01", request.month);
    if (strlen(request.month) != MONTH_LENGTH || request.month[4] != '-' ||
        !timestamp_parse(period->from, &(int64_t){0}))
        return FAIL(err, CAUSE_USAGE, "%.40s is not a month such as 2026-01", request.month);
    period->to = arena_printf(arena, "%s-01", period_month_after(arena, request.month, 1));
    period->label = request.month;
    return true;
}

static bool read_bounds(struct arena *arena, struct period_request request, struct period *period,
                        struct error *err) {
    if (!read_bound(arena, request, false, &period->from, err) ||
        !read_bound(arena, request, true, &period->to, err))
        return false;
    if (request.from != NULL)
        period->label = arena_printf(arena, "%s%.10s", request.to ? "" : "from-", request.from);
    if (request.to != NULL)
        period->label =
            arena_printf(arena, "%s%sto-%.10s", period->label, request.from ? "-" : "", request.to);
    return true;
}

bool period_read(struct db *db, struct arena *arena, struct period_request request,
                 struct period *period, struct error *err) {
    *period = (struct period){"-infinity", "infinity", ""};
    if (!(request.month ? read_month : read_bounds)(arena, request, period, err))
        return false;
    struct rows *rows =
        db_query(db,
                 "SELECT coalesce(paidonce.utc(a), $1) AS start, coalesce(paidonce.utc(z), $2) AS"
                 " finish, a > z OR (a = z AND $3) AS is_reversed"
                 " FROM paidonce.zone_read($1) a, paidonce.zone_read($2) z",
                 DB_ARGS(period->from, period->to, request.includes_to ? "t" : "f"), err);
    if (rows == NULL)
        return false;
    bool is_reversed = rows_boolean(rows, 0, "is_reversed");
    period->from = arena_text(arena, rows_text(rows, 0, "start"));
    period->to = arena_text(arena, rows_text(rows, 0, "finish"));
    rows_free(rows);
    return !is_reversed ||
           FAIL(err, CAUSE_USAGE, "the period ends before it begins (%s is before %s)", request.to,
                request.from);
}

bool period_read_moment(struct db *db, struct arena *arena, const char *text, int64_t *unix_s,
                        struct error *err) {
    const char *local = NULL;
    if (!read_bound(arena, (struct period_request){.from = text}, false, &local, err) ||
        local == NULL)
        return FAIL(err, CAUSE_USAGE, "%.40s is not a time such as 2026-01-31 or 2026-01-31T12:00Z",
                    text);
    const char *utc =
        db_value(db, arena, "SELECT paidonce.utc(paidonce.zone_read($1))", DB_ARGS(local), err);
    return utc != NULL && timestamp_parse(utc, unix_s);
}

#include "provider_export/time_zone.h"

#include "base/timestamp.h"

#include <string.h>
#include <strings.h>

/* PostgreSQL would take these, but perhaps not as they are meant: IST is India's, Ireland's and
 * Israel's, and it counts the hours of a name such as CET+1 westward. */
static bool is_ambiguous(const char *zone) {
    return strcasecmp(zone, "IST") == 0 ||
           (strchr(zone, '/') == NULL && strpbrk(zone, "0123456789") != NULL);
}

/* Sets the offsets at two local times. */
static bool ask(struct db *db, const char *zone, int64_t from_s, int64_t to_s, int64_t offsets_s[2],
                struct error *err) {
    struct arena arena = {0};
    struct rows *rows =
        db_call(db,
                "SELECT (s - extract(epoch FROM to_timestamp(s) AT TIME ZONE INTERVAL '0'"
                " AT TIME ZONE $1))::bigint AS offset_s"
                " FROM unnest(ARRAY[$2, $3]::bigint[]) s",
                DB_ARGS(zone, text_of_integer(&arena, from_s), text_of_integer(&arena, to_s)), err);
    bool ok = rows != NULL;
    for (int i = 0; ok && i < 2; i++)
        offsets_s[i] = rows_integer(rows, i, "offset_s");
    rows_free(rows);
    arena_free(&arena);
    return ok;
}

bool time_zone_offset(void *user, const char *zone, int64_t local_s, int64_t *offset_s,
                      struct error *err) {
    struct time_zones *zones = user;
    uint64_t hash = text_hash(span_of(zone));
    int64_t day = local_s / DAY_S, offsets_s[2];
    struct zone_day *known = &zones->days[(hash + (uint64_t)day) % COUNT(zones->days)];
    if (known->zone_hash != hash || known->day != day) {
        bool is_clear = !is_ambiguous(zone);
        if (!is_clear || !ask(zones->db, zone, day * DAY_S, (day + 1) * DAY_S, offsets_s, err))
            return (!is_clear || err->cause == CAUSE_DB_REFUSED) &&
                   FAIL(err, CAUSE_USAGE,
                        "the time zone \"%.60s\" is %s; name the file's zone as in --zone "
                        "Europe/Berlin",
                        zone, is_clear ? "unknown" : "ambiguous");
        *known = (struct zone_day){hash, day, offsets_s[0], offsets_s[0] == offsets_s[1]};
    }
    offsets_s[0] = known->offset_s;
    if (!known->is_steady && !ask(zones->db, zone, local_s, local_s, offsets_s, err))
        return false;
    *offset_s = offsets_s[0];
    return true;
}

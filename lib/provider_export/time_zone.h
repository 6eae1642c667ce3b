/* Time zones by their names and abbreviations, as PostgreSQL knows them. */
#ifndef PROVIDER_EXPORT_TIME_ZONE_H
#define PROVIDER_EXPORT_TIME_ZONE_H

#include "provider_export/export_row.h"
#include "store/db.h"

/* Remembers the days that it has asked about. Starts as {0}, but for `db`. */
struct time_zones {
    struct db *db;
    struct zone_day {
        uint64_t zone_hash;
        int64_t day, offset_s;
        bool is_steady; /* its clocks do not change */
    } days[4096];
};

zone_reader time_zone_offset; /* its user is a struct time_zones */

#endif

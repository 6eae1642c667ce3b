/* Points in time and durations, as text. */
#ifndef BASE_TIMESTAMP_H
#define BASE_TIMESTAMP_H

#include <stdbool.h>
#include <stdint.h>

enum { TIMESTAMP_SIZE = sizeof "2026-01-31T12:00:00.000001Z", DAY_S = 86400 };

/* Reads unix seconds, unix milliseconds (13 digits, also as /Date(1767225600000)/), a date
 * (2026-01-31), or a date with a time as in RFC 3339. A space may stand for the T, seconds may be
 * left out, fractions are dropped, and no zone means UTC. Only the years 1970 to 9999 pass. */
bool timestamp_parse(const char *text, int64_t *unix_s);

/* Writes RFC 3339 in UTC, and returns `text`. */
char *timestamp_format(int64_t unix_s, char text[TIMESTAMP_SIZE]);

/* Whether a text that timestamp_parse has read is a date alone. */
bool timestamp_is_day(const char *text);

/* Writes a time that a provider has stated, for the database. A calendar day, which `unix_s` is the
 * start of in UTC, takes the form that paidonce.is_day knows. */
char *timestamp_format_stated(int64_t unix_s, bool is_day, char text[TIMESTAMP_SIZE]);

/* Reads a whole number and its unit, as in 30s, 14m, 72h or 90 days, up to 100 years. */
bool duration_parse(const char *text, int64_t *seconds);

#endif

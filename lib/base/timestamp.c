#include "base/timestamp.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>
#include <time.h>

enum { DAY_TEXT_BYTES = sizeof "2026-01-31" - 1 };

static const char digits[] = "0123456789";
static const int64_t end_of_9999 = 253402300799;

/* Steps over one of the characters in `any`. */
static bool take(const char **at, const char *any) {
    bool found = **at != '\0' && strchr(any, **at) != NULL;
    *at += found;
    return found;
}

static bool take_number(const char **at, size_t width, int most, int *number) {
    int64_t value;
    if (!text_to_count((struct span){*at, width}, &value) || value > most)
        return false;
    *at += width;
    *number = (int)value;
    return true;
}

static bool take_date(const char **at, int64_t *unix_s) {
    int year, month, day;
    if (!(take_number(at, 4, 9999, &year) && take(at, "-") && take_number(at, 2, 12, &month) &&
          take(at, "-") && take_number(at, 2, 31, &day)))
        return false;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *unix_s = timegm(&date);
    return date.tm_mon == month - 1; /* timegm moves 31 April into May */
}

static bool take_time(const char **at, int64_t *unix_s) {
    int hour, minute, second = 0;
    if (!(take_number(at, 2, 23, &hour) && take(at, ":") && take_number(at, 2, 59, &minute)))
        return false;
    if (take(at, ":") && !take_number(at, 2, 60, &second))
        return false;
    if (take(at, "."))
        *at += strspn(*at, digits);
    *unix_s += hour * 3600 + minute * 60 + second;
    return true;
}

static bool take_zone(const char **at, int64_t *unix_s) {
    take(at, " ");
    int sign = **at == '-' ? -1 : 1, hours, minutes = 0;
    if (take(at, "Zz") || !take(at, "+-"))
        return true;
    if (!take_number(at, 2, 23, &hours))
        return false;
    if ((take(at, ":") || **at != '\0') && !take_number(at, 2, 59, &minutes))
        return false;
    *unix_s -= sign * (hours * 3600 + minutes * 60);
    return true;
}

bool timestamp_parse(const char *text, int64_t *unix_s) {
    int64_t value;
    const char *at = text;
    struct span count = span_of(text);
    if (text_after(text, "/Date(") != NULL && count.size == 21 && text_equal(text + 19, ")/"))
        count = (struct span){text + 6, 13};
    if (text_to_count(count, &value))
        value /= count.size == 13 ? 1000 : 1;
    else if (!take_date(&at, &value) ||
             (take(&at, "Tt ") && !(take_time(&at, &value) && take_zone(&at, &value))) ||
             *at != '\0')
        return false;
    if (value < 0 || value > end_of_9999)
        return false;
    *unix_s = value;
    return true;
}

char *timestamp_format(int64_t unix_s, char text[TIMESTAMP_SIZE]) {
    struct tm utc;
    if (gmtime_r(&(time_t){unix_s}, &utc) == NULL ||
        strftime(text, TIMESTAMP_SIZE, "%Y-%m-%dT%H:%M:%SZ", &utc) == 0)
        text[0] = '\0';
    return text;
}

bool timestamp_is_day(const char *text) {
    return strlen(text) == DAY_TEXT_BYTES && text[4] == '-';
}

char *timestamp_format_stated(int64_t unix_s, bool is_day, char text[TIMESTAMP_SIZE]) {
    static const char noon[] = "T12:00:00.000001Z";
    if (*timestamp_format(unix_s, text) != '\0' && is_day)
        memcpy(text + DAY_TEXT_BYTES, noon, sizeof noon);
    return text;
}

bool duration_parse(const char *text, int64_t *seconds) {
    static const struct {
        const char *name; /* any start of it will do */
        int64_t seconds;
    } units[] = {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", DAY_S}};
    size_t width = strspn(text, digits);
    const char *unit = text + width + strspn(text + width, " ");
    int64_t count;
    if (!text_to_count((struct span){text, width}, &count) || *unit == '\0')
        return false;
    for (size_t i = 0; i < COUNT(units); i++)
        if (strncasecmp(unit, units[i].name, strlen(unit)) == 0 &&
            count <= INT64_C(36500) * DAY_S / units[i].seconds) {
            *seconds = count * units[i].seconds;
            return true;
        }
    return false;
}

#include "http/refusals.h"

#include "base/clock.h"
#include "spool/rejection_counts.h"

enum { LOGGED_A_MINUTE = 30 }; /* per source and reason */

/* Where the spool's folder cannot keep the counts. A CGI process sees only its own request, and so
 * logs none that did not even try to be a webhook. */
static int64_t count_in_memory(const struct exchange *exchange, const char *reason) {
    static const char *idle[] = {"no_signature", "unknown_source", "no_page", "bad_method"};
    static int64_t minute, counts[2];
    bool is_idle = words_contain((struct words){idle, COUNT(idle)}, reason);
    if (exchange->fastcgi == NULL)
        return is_idle ? INT64_MAX : 1;
    if (minute != clock_unix() / 60)
        counts[0] = counts[1] = 0;
    minute = clock_unix() / 60;
    return ++counts[is_idle];
}

bool refusals_count(const struct config *config, const struct exchange *exchange,
                    struct arena *arena, struct request_log_line *line) {
    int64_t count =
        config ? rejection_counts_add(config, line->source, line->decision, line->cause) : 0;
    count = count > 0 ? count : count_in_memory(exchange, line->decision);
    if (count == LOGGED_A_MINUTE)
        line->cause =
            arena_printf(arena, "%s; more of these in this minute are only counted", line->cause);
    return count <= LOGGED_A_MINUTE;
}

void refusals_count_astray(const struct config *config, struct headers headers) {
    for (size_t i = 0; i < config->sources.count; i++) {
        const struct source *source = &config->sources.items[i];
        const struct scheme *scheme = schemes_choose(source->provider.schemes, headers);
        if (scheme != NULL && scheme->field == NULL && scheme->method != METHOD_TOKEN) {
            rejection_counts_add(config, source->name, "wrong_url",
                                 "a request of its provider came for another name");
            return;
        }
    }
}

#include "config/topic.h"

#include "rules/condition.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *const topics[] = {
    "order.paid",
    "order.refunded",
    "payment.failed",
    "payment.refunded",
    "payment.refund_failed",
    "payment.disputed",
    "payment.charged_back",
    "payment.dispute_won",
    "subscription.paid",
    "subscription.payment_failed",
    "subscription.changed",
    "subscription.ended",
    "message.received",
    "account.low",
    "alert",
    "event.TYPE",
};
static const char forwarded[] = "event.";

static bool check_wildcards(const char *pattern, struct error *err) {
    return strpbrk(pattern, "?[") == NULL || FAIL(err, CAUSE_CONFIG, "the only wildcard is *");
}

bool topic_pattern_read(struct arena *arena, const char **pattern, struct error *err) {
    char *text = arena_text(arena, *pattern);
    size_t prefix = strlen(forwarded);
    bool is_forwarded = strncasecmp(text, forwarded, prefix) == 0 && text[prefix] != '\0';
    for (size_t i = 0; text[i] != '\0' && (!is_forwarded || i < prefix); i++)
        text[i] = (char)tolower((unsigned char)text[i]);
    *pattern = text;
    if (!check_wildcards(text, err))
        return false;
    for (size_t i = 0; i < COUNT(topics); i++)
        if (is_forwarded || patterns_match((struct words){pattern, 1}, topics[i]))
            return true;
    return settings_choose(text, topics, COUNT(topics), &(size_t){0}, err);
}

bool setting_topics(const struct settings_context *context, const char *value, void *target,
                    struct error *err) {
    struct words *patterns = target;
    *patterns = text_split(context->arena, value, ", \t");
    for (size_t i = 0; i < patterns->count; i++)
        if (!topic_pattern_read(context->arena, &patterns->items[i], err))
            return false;
    return patterns->count > 0 || FAIL(err, CAUSE_CONFIG, "lists nothing");
}

bool setting_event_types(const struct settings_context *context, const char *value, void *target,
                         struct error *err) {
    struct words *patterns = target;
    *patterns = text_split(context->arena, value, ", \t");
    return check_wildcards(value, err) &&
           (patterns->count > 0 || FAIL(err, CAUSE_CONFIG, "lists nothing"));
}

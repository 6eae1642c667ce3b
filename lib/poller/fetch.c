#include "poller/fetch.h"

#include "poller/certify.h"
#include "provider_api/import.h"
#include "rules/notice.h"

/* A notice outlives a change of the configuration. */
static bool can_fetch(const struct source *source, const struct stored_notice *notice,
                      struct error *err) {
    if (!api_is_usable(source))
        return FAIL(err, CAUSE_CONFIG, "source %s has no api_key; add one", source->name);
    return api_has_lookup(&source->provider.api, notice->lookup, notice->id) ||
           FAIL(err, CAUSE_CONFIG, "source %s: no [lookup] of the reason %s takes the id",
                source->name, notice->lookup);
}

struct fetch_result fetch_notice(const struct task_context *context, const struct source *source,
                                 const struct stored_notice *notice) {
    struct fetch_result result = {.outcome = FETCH_SAME};
    if (text_equal(notice->lookup, NOTICE_PROBE_LOOKUP))
        return result;
    if (notice->request.size > 0)
        return certify_notice(context, source, notice);
    struct api_import import = {
        .client = {context->config, context->db, source, .tries_once = true}, .mode = API_DELIVER};
    if (!can_fetch(source, notice, &result.error) ||
        !api_look_up(&import, notice->lookup, notice->id, &result.error))
        result.outcome = result.error.cause == CAUSE_NOT_FOUND ? FETCH_UNKNOWN : FETCH_FAILED;
    else if (import.has_news)
        result.outcome = FETCH_NEWS;
    result.retry_after_s = import.client.retry_after_s;
    return result;
}

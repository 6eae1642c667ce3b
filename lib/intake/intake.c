#include "intake/intake.h"

#include "base/clock.h"
#include "intake/certified.h"
#include "rules/request.h"

static bool deliver_notice(struct intake intake, const struct source *source, struct notice notice,
                           struct receipt *receipt, struct error *err) {
    struct stored_notice stored = {
        .lookup = notice.lookup, .id = notice.id, .is_signed = !notice.rule->is_unsigned};
    *receipt = (struct receipt){.notice = {.decision = "ignored", .is_signed = stored.is_signed}};
    return notice.id == NULL || intake_hold(intake, source, &stored, receipt, err);
}

/* Some providers put a signature on their unsigned notices that nobody can verify. */
static bool takes_unsigned_notices(const struct source *source) {
    return source->api_keys.count > 0 && notice_rules_take_unsigned(source->provider.notices);
}

bool intake_deliver(struct intake intake, const struct source *source,
                    struct signed_message message, const char *sender, struct receipt *receipt,
                    struct error *err) {
    const struct provider *provider = &source->provider;
    const struct scheme *chosen = schemes_choose(provider->schemes, message.headers);
    if (chosen != NULL && chosen->method == METHOD_CERTIFICATE)
        return intake_certified(intake, source, chosen, message, sender, receipt, err);

    message.url = source->public_url;
    const struct scheme *scheme =
        provider_verify(provider, source->keys, message, clock_unix(), err);
    if (scheme == NULL && shop_is_pinging(intake.arena, &provider->shop, message.body)) {
        *receipt = (struct receipt){.notice.decision = "ignored"};
        return true;
    }
    if (scheme == NULL && !takes_unsigned_notices(source))
        return false;

    struct notice_request request = {message.body, message.query, .is_signed = scheme != NULL};
    struct notice notice;
    if (!notice_read(intake.arena, provider->notices, request, &notice, err))
        return false;
    if (notice.rule != NULL)
        return deliver_notice(intake, source, notice, receipt, err);
    if (scheme == NULL && source->keys.count > 0)
        return false; /* for the signature that it lacks */
    if (scheme == NULL || !provider_trusts_body(provider, scheme))
        return FAIL(err, CAUSE_BAD_NOTICE, "no [notice] of the provider file applies to it");
    return intake_apply_webhook(intake, source, scheme, &message, receipt, err);
}

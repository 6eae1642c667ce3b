#include "intake/keep.h"

#include "base/clock.h"
#include "rules/request.h"

bool intake_apply(struct intake intake, struct arrival arrival, const char *signed_id,
                  struct receipt *receipt, struct error *err) {
    struct reading reading = config_reading(intake.config, arrival.source);
    struct events events = events_read(intake.arena, reading, arrival.body, signed_id);
    *receipt = (struct receipt){
        .events = events, .decisions = arena_alloc(intake.arena, events.count * sizeof(char *))};
    arrival.is_batch = events.count > 1;
    for (size_t i = 0; i < events.count; i++) {
        const struct event *event = &events.items[i];
        const char *decision = store_receive(intake.db, intake.arena, &arrival, event, err);
        if (decision == NULL)
            return false;
        receipt->decisions[receipt->committed++] = decision;
    }
    return true;
}

/* Spools what has just failed with `err`, and adds to that whether it worked. Returns false. */
static bool spool(struct intake intake, const struct source *source, struct spooled request,
                  struct receipt *receipt, struct error *err) {
    request.source = source->name;
    request.scope = source->scope;
    request.config = intake.config->path;
    request.tag = intake.config->spool.tag;
    struct error spool_err;
    receipt->is_spooled = spool_put(&intake.config->spool, &request, &spool_err);
    if (receipt->is_spooled)
        error_wrap(err, "spooled");
    else
        error_wrap(err, "NOT SPOOLED (%s)", spool_err.detail);
    return false;
}

bool intake_apply_webhook(struct intake intake, const struct source *source,
                          const struct scheme *scheme, const struct signed_message *message,
                          struct receipt *receipt, struct error *err) {
    struct spooled request = {.signed_id = signature_id(scheme, message->headers),
                              .received_at = clock_unix(),
                              .body = provider_kept_body(intake.arena, &source->provider, message)};
    struct arrival arrival = {.source = source, .via = VIA_WEBHOOK, .body = request.body};
    return intake_apply(intake, arrival, request.signed_id, receipt, err) ||
           spool(intake, source, request, receipt, err);
}

bool intake_hold(struct intake intake, const struct source *source,
                 const struct stored_notice *notice, struct receipt *receipt, struct error *err) {
    const char *decision = notices_put(intake.db, intake.arena, source, notice, err);
    *receipt = (struct receipt){.notice = {notice->id, decision, notice->is_signed}};
    if (decision != NULL || err->cause == CAUSE_NOTICES_FULL)
        return decision != NULL;
    return spool(intake, source,
                 (struct spooled){.received_at = clock_unix(),
                                  .body = notice->request.data ? notice->request : span_of(""),
                                  .notice = {notice->lookup, notice->id, notice->is_signed}},
                 receipt, err);
}

/* An unsigned one that finds no room is left to its sender, who was answered 503. */
bool intake_hold_spooled(struct intake intake, const struct source *source,
                         const struct spooled *spooled, struct error *err) {
    struct stored_notice notice = {.lookup = spooled->notice.lookup,
                                   .id = spooled->notice.id,
                                   .is_signed = spooled->notice.is_signed,
                                   .received_at = spooled->received_at,
                                   .request = spooled->body};
    return notices_put(intake.db, intake.arena, source, &notice, err) != NULL ||
           (err->cause == CAUSE_NOTICES_FULL && !notice.is_signed);
}

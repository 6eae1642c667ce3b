#include "intake/certified.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "rules/request.h"
#include "store/certificates.h"

#include <string.h>

enum { HELD_BYTES = 64 * 1024 };

/* An address up to its /24 or /48. */
static const char *network_of(struct arena *arena, const char *address) {
    address = address ? address : "";
    size_t size = strspn(address, "0123456789abcdefABCDEF.:");
    char separator = memchr(address, '.', size) ? '.' : ':';
    for (size_t i = 0, seen = 0; i < size; i++)
        if (address[i] == separator && ++seen == 3)
            size = i;
    return arena_printf(arena, "%.*s", size < 40 ? (int)size : 40, address);
}

/* `is_genuine`: it has been verified, and only the database is lacking. */
static bool hold(struct intake intake, const struct scheme *scheme,
                 const struct certificate_search *search, struct held_request request,
                 bool is_genuine, struct receipt *receipt, struct error *err) {
    struct stored_notice notice = {.lookup = search->url,
                                   .is_signed = is_genuine,
                                   .request = held_request_write(intake.arena, scheme, &request)};
    if (!is_genuine && notice.request.size > HELD_BYTES)
        return FAIL(err, CAUSE_NOTICES_FULL, "its certificate is new, and it is too large to wait");
    request.received_at = 0; /* so that its copies are one */
    notice.id =
        arena_printf(intake.arena, "%s %s", search->network,
                     sha256_hex(intake.arena, held_request_write(intake.arena, scheme, &request)));
    return intake_hold(intake, search->source, &notice, receipt, err);
}

static bool bind_checksum(struct intake intake, const struct scheme *scheme,
                          const struct signed_message *message, struct error *err) {
    if (!scheme_signs_checksum(scheme))
        return true;
    const char *signed_text =
        arena_printf(intake.arena, "%s %lu", signature_id(scheme, message->headers),
                     (unsigned long)primitive_crc32(message->body));
    /* The window reaches as far into the future as into the past. */
    return checksums_bind(intake.db, intake.arena, signed_text, message->body, 2 * scheme->window_s,
                          err);
}

bool intake_certified_apply(struct intake intake, const struct source *source,
                            struct held_request request, struct receipt *receipt,
                            struct error *err) {
    request.message.url = source->public_url;
    const struct scheme *scheme =
        provider_verify(&source->provider, source->keys, request.message, request.received_at, err);
    return scheme != NULL && bind_checksum(intake, scheme, &request.message, err) &&
           intake_apply_webhook(intake, source, scheme, &request.message, receipt, err);
}

bool intake_certified(struct intake intake, const struct source *source,
                      const struct scheme *scheme, struct signed_message message,
                      const char *sender, struct receipt *receipt, struct error *err) {
    struct held_request request = {message, clock_unix()};
    struct certificate_search search = {
        .source = source,
        .url = certificate_url(&scheme->certificate, message.headers,
                               intake.config->database.test_mode, err),
        .name = scheme->certificate.name,
        .network = network_of(intake.arena, sender),
        .has_room = true}; /* as far as is known without the database */
    if (search.url == NULL || !signature_is_plausible(scheme, &message, request.received_at, err))
        return false;
    if (!certificates_find(intake.db, intake.arena, &search, request.received_at, err) ||
        search.found.public_key.size == 0)
        return search.has_room ? hold(intake, scheme, &search, request, false, receipt, err)
                               : FAIL(err, CAUSE_NOTICES_FULL,
                                      "too many requests from this network wait for a certificate");

    request.message.certified_key = search.found.public_key;
    if (intake_certified_apply(intake, source, request, receipt, err))
        return true;
    /* Without the database, the checksum could not be tied to the body. The poller will see to it.
     */
    return receipt->events.count == 0 && err->cause >= CAUSE_DB_DOWN &&
           hold(intake, scheme, &search, request, true, receipt, err);
}

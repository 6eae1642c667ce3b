#include "signature/signature.h"

#include "base/encoding.h"
#include "base/timestamp.h"
#include "signature/primitives.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

static const char *first_header(struct headers headers, struct words names) {
    for (size_t i = 0; i < names.count; i++) {
        const char *value = headers_find(headers, names.items[i]);
        if (value != NULL && *value != '\0')
            return value;
    }
    return NULL;
}

const struct scheme *schemes_choose(struct schemes schemes, struct headers headers) {
    for (size_t i = 0; i < schemes.count; i++) {
        const struct scheme *scheme = &schemes.items[i];
        struct required_header required = scheme->only_with;
        const char *value = required.name ? headers_find(headers, required.name) : NULL;
        if ((scheme->field != NULL || first_header(headers, scheme->headers) != NULL) &&
            (required.name == NULL || (value != NULL && fnmatch(required.pattern, value, 0) == 0)))
            return scheme;
    }
    return NULL;
}

const char *signature_id(const struct scheme *scheme, struct headers headers) {
    return first_header(headers, scheme->id_headers);
}

static const char *field_text(struct arena *arena, const struct signed_message *message,
                              const char *pointer) {
    struct span text = value_text(item_find(message->item, pointer));
    return text.size > 0 ? arena_copy(arena, text.data, text.size) : NULL;
}

/* What a request claims. */
struct claim {
    struct words macs, public_signatures;
    const char *timestamp, *id;
};

static void sort_item(struct arena *arena, const struct scheme *scheme, const char *item,
                      struct claim *claim) {
    struct words *plain = scheme->method == METHOD_ED25519 || scheme->method == METHOD_CERTIFICATE
                              ? &claim->public_signatures
                              : &claim->macs;
    const char *rest;
    if (scheme->timestamp_prefix && (rest = text_after(item, scheme->timestamp_prefix)))
        claim->timestamp = claim->timestamp ? claim->timestamp : rest;
    else if (scheme->public_key_prefix &&
             (rest = text_after(item, scheme->public_signature_prefix)))
        *ARENA_PUSH(arena, claim->public_signatures) = rest;
    else if ((rest = text_after(item, scheme->prefix ? scheme->prefix : "")))
        *ARENA_PUSH(arena, *plain) = rest;
}

static bool read_claim(struct arena *arena, const struct scheme *scheme,
                       const struct signed_message *message, struct claim *claim,
                       struct error *err) {
    const char *place = scheme->field ? scheme->field : scheme->headers.items[0];
    const char *value = scheme->field ? field_text(arena, message, scheme->field)
                                      : first_header(message->headers, scheme->headers);
    if (value == NULL)
        return FAIL(err, CAUSE_NO_SIGNATURE, "%s %s is missing or empty",
                    scheme->field ? "field" : "header", place);
    struct words items = text_split(arena, value, scheme->separators);
    if (items.count > SIGNATURE_ITEMS)
        return FAIL(err, CAUSE_BAD_SIGNATURE, "%s lists more than %d items", place,
                    SIGNATURE_ITEMS);

    claim->id = signature_id(scheme, message->headers);
    claim->timestamp = scheme->timestamp_field
                           ? field_text(arena, message, scheme->timestamp_field)
                           : first_header(message->headers, scheme->timestamp_headers);
    for (size_t i = 0; i < items.count; i++)
        sort_item(arena, scheme, items.items[i], claim);

    if (claim->macs.count + claim->public_signatures.count == 0)
        return FAIL(err, CAUSE_NO_SIGNATURE, "%s holds no signature that starts with \"%s\"", place,
                    scheme->prefix ? scheme->prefix : "");
    if (claim->timestamp == NULL && scheme_has_timestamp(scheme))
        return FAIL(err, CAUSE_NO_SIGNATURE, "the signed timestamp is missing");
    if (claim->id == NULL && scheme->id_headers.count > 0)
        return FAIL(err, CAUSE_NO_SIGNATURE, "header %s is missing or empty",
                    scheme->id_headers.items[0]);
    return true;
}

static bool same_bytes(struct span a, struct span b) {
    return a.size == b.size && CRYPTO_memcmp(a.data, b.data, a.size) == 0;
}

/* What a shared secret makes of the text. A token is hashed too, so that its length is not told. */
static struct span make_mac(struct arena *arena, const struct scheme *scheme, const struct key *key,
                            struct pieces pieces) {
    return scheme->method == METHOD_HMAC
               ? primitive_hmac(arena, scheme->digest->openssl_name, key->bytes, pieces)
               : primitive_digest(arena, scheme->digest->openssl_name, pieces);
}

static bool mac_matches(struct arena *arena, const struct scheme *scheme, struct span mac,
                        const char *text) {
    struct span given = span_of(text);
    if (scheme->method == METHOD_TOKEN)
        return same_bytes(
            mac, primitive_digest(arena, scheme->digest->openssl_name, (struct pieces){&given, 1}));
    return ((scheme->encodings & ENCODING_BASE64) &&
            same_bytes(span_of(base64_encode(arena, mac)), given)) ||
           ((scheme->encodings & ENCODING_HEX) && hex_decode(arena, text, &given) &&
            same_bytes(mac, given));
}

static bool public_key_holds(const struct scheme *scheme, struct span key, struct pieces pieces,
                             struct span signature) {
    return scheme->method == METHOD_CERTIFICATE
               ? primitive_rsa_holds(scheme->digest->openssl_name, key, pieces, signature)
               : primitive_ed25519_holds(key, pieces, signature);
}

static bool public_signature_holds(struct arena *arena, const struct scheme *scheme,
                                   struct span key, struct pieces pieces, const char *text) {
    struct span given;
    return ((scheme->encodings & ENCODING_BASE64) && base64_decode(arena, text, &given) &&
            public_key_holds(scheme, key, pieces, given)) ||
           ((scheme->encodings & ENCODING_HEX) && hex_decode(arena, text, &given) &&
            public_key_holds(scheme, key, pieces, given));
}

/* Whoever has seen a plain hash can continue it past the hash's own padding, which holds NULs. */
static bool may_be_extended(const struct scheme *scheme, const struct key *key,
                            struct pieces pieces) {
    for (size_t i = 0; scheme->method == METHOD_HASH && i < pieces.count; i++)
        if (pieces.items[i].data != key->bytes.data &&
            memchr(pieces.items[i].data, '\0', pieces.items[i].size) != NULL)
            return true;
    return false;
}

static bool key_matches(const struct scheme *scheme, struct signed_text text, const struct key *key,
                        const struct signed_message *message, const struct claim *claim) {
    struct arena arena = {0};
    struct pieces pieces = message_pieces(&arena, scheme, text, message,
                                          (struct stamp){claim->timestamp, claim->id, key->bytes});
    bool matches = false;
    if (key->is_public) {
        struct span public_key =
            scheme->method == METHOD_CERTIFICATE ? message->certified_key : key->bytes;
        for (size_t i = 0; i < claim->public_signatures.count && !matches; i++)
            matches = public_signature_holds(&arena, scheme, public_key, pieces,
                                             claim->public_signatures.items[i]);
    } else if (!may_be_extended(scheme, key, pieces)) {
        struct span mac = make_mac(&arena, scheme, key, pieces);
        for (size_t i = 0; i < claim->macs.count && !matches; i++)
            matches = mac_matches(&arena, scheme, mac, claim->macs.items[i]);
    }
    arena_free(&arena);
    return matches;
}

static bool any_key_matches(const struct scheme *scheme, struct keys keys,
                            const struct signed_message *message, const struct claim *claim,
                            struct error *err) {
    bool comparable = false;
    for (size_t i = 0; i < keys.count; i++) {
        for (size_t j = 0; j < scheme->texts.count; j++)
            if (key_matches(scheme, scheme->texts.items[j], &keys.items[i], message, claim))
                return true;
        comparable |= (keys.items[i].is_public ? claim->public_signatures : claim->macs).count > 0;
    }
    if (!comparable)
        return FAIL(err, CAUSE_BAD_SIGNATURE, "wrong kind of key: this signature needs a %s",
                    claim->macs.count > 0 ? "shared secret" : "public key");
    return FAIL(err, CAUSE_BAD_SIGNATURE,
                "no secret matches the signature: the secret is another endpoint's or an API "
                "key, or the body was changed on the way%s",
                scheme_signs_url(scheme) ? ", or public_url is not the registered URL" : "");
}

static bool within_window(const struct scheme *scheme, const char *timestamp, int64_t now,
                          struct error *err) {
    int64_t signed_at;
    if (timestamp == NULL || scheme->window_s == 0)
        return true;
    if (!timestamp_parse(timestamp, &signed_at))
        return FAIL(err, CAUSE_BAD_SIGNATURE, "the signed timestamp is not a time");
    if (imaxabs(now - signed_at) > scheme->window_s)
        return FAIL(err, CAUSE_STALE,
                    "clock off by %jd s: signed in the %s, and the window is %" PRId64
                    " s; a replay, or this machine's clock is wrong",
                    imaxabs(now - signed_at), signed_at < now ? "past" : "future",
                    scheme->window_s);
    return true;
}

bool signature_verify(const struct scheme *scheme, struct keys keys,
                      const struct signed_message *message, int64_t now, struct error *err) {
    struct arena arena = {0};
    struct claim claim = {0};
    /* The clock comes last, so that CAUSE_STALE is only ever said of a genuine request. */
    bool ok = read_claim(&arena, scheme, message, &claim, err) &&
              any_key_matches(scheme, keys, message, &claim, err) &&
              within_window(scheme, claim.timestamp, now, err);
    arena_free(&arena);
    return ok;
}

bool signature_is_plausible(const struct scheme *scheme, const struct signed_message *message,
                            int64_t now, struct error *err) {
    struct arena arena = {0};
    struct claim claim = {0};
    bool ok = read_claim(&arena, scheme, message, &claim, err) &&
              within_window(scheme, claim.timestamp, now, err);
    arena_free(&arena);
    if (!ok && err->cause == CAUSE_STALE) /* which is only said of a genuine request */
        err->cause = CAUSE_BAD_SIGNATURE;
    return ok;
}

static void add_header(struct arena *arena, struct headers *headers, struct words names,
                       const char *value) {
    if (names.count > 0)
        *ARENA_PUSH(arena, *headers) = (struct header){names.items[0], value};
}

/* Puts the signatures, the time and the id where the scheme has them, if that is in headers. */
static const char *present(struct arena *arena, const struct scheme *scheme,
                           struct signed_message *message, struct stamp stamp, const char *value) {
    if (scheme->timestamp_prefix != NULL)
        value = arena_printf(arena, "%s%s%c%s", scheme->timestamp_prefix, stamp.timestamp,
                             scheme->separators[0], value);
    add_header(arena, &message->headers, scheme->id_headers, stamp.id);
    add_header(arena, &message->headers, scheme->timestamp_headers, stamp.timestamp);
    add_header(arena, &message->headers, scheme->headers, value);
    return value;
}

static void name_certificate(struct arena *arena, const struct scheme *scheme,
                             struct signed_message *message, const char *url) {
    if (scheme->certificate.header != NULL)
        *ARENA_PUSH(arena, message->headers) = (struct header){scheme->certificate.header, url};
}

/* NULL if the key cannot sign. */
static const char *sign(struct arena *arena, const struct scheme *scheme, const struct key *key,
                        struct pieces pieces) {
    if (key->is_public && key->private_key.size == 0)
        return NULL;
    if (scheme->method == METHOD_TOKEN)
        return arena_copy(arena, key->bytes.data, key->bytes.size);
    struct span bytes =
        !key->is_public ? make_mac(arena, scheme, key, pieces)
        : scheme->method == METHOD_CERTIFICATE
            ? primitive_rsa_sign(arena, scheme->digest->openssl_name, key->private_key, pieces)
            : primitive_ed25519_sign(arena, key->private_key, pieces);
    return scheme->encodings & ENCODING_HEX ? hex_encode(arena, bytes)
                                            : base64_encode(arena, bytes);
}

const char *signature_make(struct arena *arena, const struct scheme *scheme, struct keys keys,
                           struct signed_message *message, const char *id, int64_t now,
                           struct error *err) {
    const char *timestamp = text_of_integer(arena, now), *value = NULL;
    /* A header may list a signature for each key. A field or a token has room for one. */
    bool takes_one = scheme->method == METHOD_TOKEN || scheme->field != NULL;
    for (size_t i = 0; i < keys.count && !(takes_one && value != NULL); i++) {
        const struct key *key = &keys.items[i];
        const char *signature = sign(arena, scheme, key,
                                     message_pieces(arena, scheme, scheme->texts.items[0], message,
                                                    (struct stamp){timestamp, id, key->bytes}));
        if (signature == NULL)
            continue;
        name_certificate(arena, scheme, message, key->certificate_url);
        const char *item =
            arena_printf(arena, "%s%s", scheme->prefix ? scheme->prefix : "", signature);
        value = value ? arena_printf(arena, "%s%c%s", value, scheme->separators[0], item) : item;
    }
    if (value == NULL) {
        error_set(
            err, CAUSE_INPUT, "a public key can verify but not sign; add %s",
            scheme->method == METHOD_ED25519
                ? "a secret made by `openssl genpkey -algorithm ed25519 -outform der | base64`"
                : "a shared secret");
        return NULL;
    }
    return present(arena, scheme, message, (struct stamp){.timestamp = timestamp, .id = id}, value);
}

const char *signature_make_wrong(struct arena *arena, const struct scheme *scheme,
                                 struct signed_message *message, const char *id, int64_t now) {
    name_certificate(arena, scheme, message, "none");
    return present(arena, scheme, message,
                   (struct stamp){.timestamp = text_of_integer(arena, now), .id = id},
                   arena_printf(arena, "%s0000", scheme->prefix ? scheme->prefix : ""));
}

#include "signature/signature.h"

#include "base/encoding.h"
#include "base/timestamp.h"
#include "signature/primitives.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

static int fold(char c) {
    return c == '_' ? '-' : tolower((unsigned char)c);
}

const char *headers_find(struct headers headers, const char *name) {
    for (size_t i = 0; i < headers.count; i++) {
        const char *a = headers.items[i].name, *b = name;
        while (*a != '\0' && fold(*a) == fold(*b))
            a++, b++;
        if (*a == '\0' && *b == '\0')
            return headers.items[i].value;
    }
    return NULL;
}

static const char *first_header(struct headers headers, struct words names) {
    for (size_t i = 0; i < names.count; i++) {
        const char *value = headers_find(headers, names.items[i]);
        if (value != NULL && *value != '\0')
            return value;
    }
    return NULL;
}

const char *signature_id(const struct scheme *scheme, struct headers headers) {
    return first_header(headers, scheme->id_headers);
}

static const char *field_text(struct arena *arena, const struct signed_message *message,
                              const char *pointer) {
    struct span text = message->field(message->document, pointer);
    return text.size > 0 ? arena_copy(arena, text.data, text.size) : NULL;
}

static struct pieces signed_pieces(struct arena *arena, const struct scheme *scheme,
                                   const struct signed_message *message, const char *timestamp,
                                   const char *id) {
    struct pieces pieces = {.count = scheme->signed_text.count};
    pieces.items = arena_alloc(arena, pieces.count * sizeof *pieces.items);
    for (size_t i = 0; i < pieces.count; i++) {
        const struct signed_part *part = &scheme->signed_text.items[i];
        const char *const texts[] = {[PART_LITERAL] = part->text,
                                     [PART_TIMESTAMP] = timestamp,
                                     [PART_ID] = id,
                                     [PART_URL] = message->url};
        if (part->kind == PART_BODY)
            pieces.items[i] = message->body;
        else if (part->kind == PART_FIELD)
            pieces.items[i] = message->field(message->document, part->text);
        else
            pieces.items[i] = span_of(texts[part->kind] ? texts[part->kind] : "");
    }
    return pieces;
}

/* What a request claims. */
struct claim {
    struct words macs, public_signatures;
    const char *timestamp, *id;
};

static void sort_item(struct arena *arena, const struct scheme *scheme, const char *item,
                      struct claim *claim) {
    const char *rest;
    if (scheme->timestamp_prefix && (rest = text_after(item, scheme->timestamp_prefix)))
        claim->timestamp = claim->timestamp ? claim->timestamp : rest;
    else if (scheme->public_key_prefix &&
             (rest = text_after(item, scheme->public_signature_prefix)))
        *ARENA_PUSH(arena, claim->public_signatures) = rest;
    else if ((rest = text_after(item, scheme->prefix ? scheme->prefix : "")))
        *ARENA_PUSH(arena, claim->macs) = rest;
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

static bool key_matches(struct arena *arena, const struct scheme *scheme, const struct key *key,
                        const struct claim *claim, struct pieces pieces) {
    struct span given;
    if (key->is_public) {
        for (size_t i = 0; i < claim->public_signatures.count; i++)
            if (base64_decode(arena, claim->public_signatures.items[i], &given) &&
                primitive_ed25519_holds(key->bytes, pieces, given))
                return true;
        return false;
    }
    struct span mac = primitive_hmac(arena, scheme->digest->openssl_name, key->bytes, pieces);
    for (size_t i = 0; i < claim->macs.count; i++) {
        const char *text = claim->macs.items[i];
        if ((scheme->encodings & SPELLING_HEX) && hex_decode(arena, text, &given) &&
            same_bytes(mac, given))
            return true;
        if ((scheme->encodings & SPELLING_BASE64) &&
            same_bytes(span_of(base64_encode(arena, mac)), span_of(text)))
            return true;
    }
    return false;
}

static bool any_key_matches(struct arena *arena, const struct scheme *scheme, struct keys keys,
                            const struct signed_message *message, const struct claim *claim,
                            struct error *err) {
    struct pieces pieces = signed_pieces(arena, scheme, message, claim->timestamp, claim->id);
    bool comparable = false;
    for (size_t i = 0; i < keys.count; i++) {
        if (key_matches(arena, scheme, &keys.items[i], claim, pieces))
            return true;
        comparable |= (keys.items[i].is_public ? claim->public_signatures : claim->macs).count > 0;
    }
    if (!comparable)
        return FAIL(err, CAUSE_BAD_SIGNATURE, "wrong kind of key: this signature needs a %s",
                    claim->macs.count > 0 ? "shared secret" : "public key");
    return FAIL(err, CAUSE_BAD_SIGNATURE,
                "no secret matches the signature: the secret is another endpoint's or an API "
                "key, or the body was changed on the way%s",
                scheme_signs(scheme, PART_URL) ? ", or public_url is not the registered URL" : "");
}

static bool within_window(const struct scheme *scheme, const char *timestamp, int64_t now,
                          struct error *err) {
    int64_t signed_at;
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
              any_key_matches(&arena, scheme, keys, message, &claim, err) &&
              (claim.timestamp == NULL || within_window(scheme, claim.timestamp, now, err));
    arena_free(&arena);
    return ok;
}

static void add_header(struct arena *arena, struct headers *headers, struct words names,
                       const char *value) {
    if (names.count > 0)
        *ARENA_PUSH(arena, *headers) = (struct header){names.items[0], value};
}

const char *signature_make(struct arena *arena, const struct scheme *scheme, struct keys keys,
                           struct signed_message *message, const char *id, int64_t now,
                           struct error *err) {
    const char *timestamp = text_of_integer(arena, now), *value = NULL;
    struct pieces pieces = signed_pieces(arena, scheme, message, timestamp, id);
    for (size_t i = 0; i < keys.count; i++) {
        if (keys.items[i].is_public)
            continue;
        struct span mac =
            primitive_hmac(arena, scheme->digest->openssl_name, keys.items[i].bytes, pieces);
        const char *item = arena_printf(
            arena, "%s%s", scheme->prefix ? scheme->prefix : "",
            scheme->encodings & SPELLING_HEX ? hex_encode(arena, mac) : base64_encode(arena, mac));
        value = value ? arena_printf(arena, "%s%c%s", value, scheme->separators[0], item) : item;
    }
    if (value == NULL) {
        error_set(err, CAUSE_INPUT, "a public key can verify but not sign; add a shared secret");
        return NULL;
    }
    if (scheme->timestamp_prefix != NULL)
        value = arena_printf(arena, "%s%s%c%s", scheme->timestamp_prefix, timestamp,
                             scheme->separators[0], value);
    add_header(arena, &message->headers, scheme->id_headers, id);
    add_header(arena, &message->headers, scheme->timestamp_headers, timestamp);
    add_header(arena, &message->headers, scheme->headers, value);
    return value;
}

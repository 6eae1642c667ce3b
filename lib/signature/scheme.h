/* How a provider signs: the [signature] section of its file, as data. */
#ifndef SIGNATURE_SCHEME_H
#define SIGNATURE_SCHEME_H

#include "base/settings.h"

struct digest {
    const char *name; /* as written in a provider file: never renamed */
    const char *openssl_name;
};

/* How bytes are written as text. A scheme may allow several. */
enum spelling { SPELLING_TEXT = 1, SPELLING_HEX = 2, SPELLING_BASE64 = 4 };

enum part_kind { PART_LITERAL, PART_BODY, PART_TIMESTAMP, PART_ID, PART_URL, PART_FIELD };

/* A piece of the signed text. */
struct signed_part {
    enum part_kind kind;
    const char *text; /* the literal, or the field's JSON pointer */
};

struct signed_text {
    struct signed_part *items;
    size_t count;
};

struct scheme {
    /* The signature is in the first of these headers that is present, or in a field. */
    struct words headers;
    const char *field;
    const char *separators; /* between the items of that value */
    const char *prefix;     /* of an item that is an HMAC */
    unsigned encodings;

    const struct digest *digest;
    struct signed_text signed_text;
    unsigned key_spellings;
    const char *key_prefix; /* dropped from a secret before it is decoded */

    /* A secret that starts with the one is an Ed25519 public key, for items with the other. */
    const char *public_key_prefix;
    const char *public_signature_prefix;

    /* The time is an item of the signature's value, a header, a field, or nowhere. */
    const char *timestamp_prefix;
    struct words timestamp_headers;
    const char *timestamp_field;
    int64_t window_s;

    struct words id_headers;
};

/* Applies a [signature] section on top of `scheme`, which starts as {0} or as an inherited one. */
bool scheme_read(const struct settings_context *context, const struct ini_section *section,
                 struct scheme *scheme, struct error *err);

/* Standard Webhooks, which is also how `url` handlers are called. */
struct scheme scheme_standard_webhooks(void);

bool scheme_signs(const struct scheme *scheme, enum part_kind kind);
bool scheme_has_timestamp(const struct scheme *scheme);

/* Whether the body must be parsed before it can be verified. */
bool scheme_reads_fields(const struct scheme *scheme);

#endif

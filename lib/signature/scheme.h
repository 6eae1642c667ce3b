/* How a provider signs: the [signature] sections of its file, as data. */
#ifndef SIGNATURE_SCHEME_H
#define SIGNATURE_SCHEME_H

#include "signature/signed_text.h"

enum method {
    METHOD_HMAC,
    METHOD_HASH,  /* a plain digest of a text that holds the secret */
    METHOD_TOKEN, /* the secret itself */
    METHOD_ED25519,
    METHOD_CERTIFICATE, /* RSA, under a certificate that the request names */
};

struct digest {
    const char *name; /* as written in a provider file: never renamed */
    const char *openssl_name;
};

/* How bytes are written as text. A scheme may allow several. */
enum encoding { ENCODING_TEXT = 1, ENCODING_HEX = 2, ENCODING_BASE64 = 4 };

/* Which fields {form} stands for, and what is written between them. */
struct form_layout {
    struct words names; /* patterns; none: all */
    const char *equals, *join;
};

/* Which certificates are the provider's. */
struct certificate_policy {
    const char *header;           /* that holds the URL */
    struct words urls, test_urls; /* what it may start with; the latter only in test mode */
    const char *name;             /* a pattern for the common name */
};

struct scheme {
    const struct ini_section *section;
    enum method method;

    /* The signature is in the first of these headers that is present, or in a field. */
    struct words headers;
    const char *field;
    const char *separators; /* between the items of that value */
    const char *prefix;     /* of an item that is a signature */
    unsigned encodings;
    /* If set, the scheme is only for requests with such a header. */
    struct required_header {
        const char *name, *pattern;
    } only_with;

    const struct digest *digest;
    struct signed_texts { /* the signature may be over any of them */
        struct signed_text *items;
        size_t count;
    } texts;
    struct form_layout form;
    unsigned key_encodings;
    const char *key_prefix; /* dropped from a secret before it is decoded */

    /* A secret that starts with the one is an Ed25519 public key, for items with the other. */
    const char *public_key_prefix;
    const char *public_signature_prefix;

    struct certificate_policy certificate;

    /* The time is an item of the signature's value, a header, a field, or nowhere. */
    const char *timestamp_prefix;
    struct words timestamp_headers;
    const char *timestamp_field;
    int64_t window_s; /* 0: any time passes */

    struct words id_headers;
};

/* A provider's ways to sign, in the order of its file. */
struct schemes {
    struct scheme *items;
    size_t count;
};

/* Applies a [signature] section on top of the inherited scheme of its name, or adds a scheme. */
bool schemes_read(const struct settings_context *context, const struct ini_section *section,
                  struct schemes *schemes, struct error *err);

bool schemes_use_certificates(struct schemes schemes);

/* Standard Webhooks, which is also how `url` handlers are called. */
struct scheme scheme_standard_webhooks(void);

/* The first such part in any of its texts, or NULL. */
const struct signed_part *scheme_part(const struct scheme *scheme, enum part_kind kind);

/* Whether that cannot be changed without breaking the signature, whichever text it is over. `name`
 * is a field's pointer, a parameter's or header's name, or else NULL. */
bool scheme_covers(const struct scheme *scheme, enum part_kind kind, const char *name);

bool scheme_has_modifier(const struct scheme *scheme, enum modifier modifier); /* in any text */
bool scheme_signs_url(const struct scheme *scheme);
bool scheme_signs_checksum(const struct scheme *scheme); /* of the body, and not the body itself */
bool scheme_has_timestamp(const struct scheme *scheme);

/* Whether the body must be parsed before it can be verified. */
bool scheme_reads_fields(const struct scheme *scheme);

/* Whether the signed text holds the whole body, parsed and written out afresh. */
bool scheme_rewrites_body(const struct scheme *scheme);

/* Whether {form} stands for the field of that name. */
bool form_layout_takes(const struct form_layout *layout, const char *name);

#endif

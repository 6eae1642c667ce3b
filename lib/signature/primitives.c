#include "signature/primitives.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <stdlib.h>

/* Fetching an algorithm costs more than a whole MAC, so the context is kept for the next call. */
static EVP_MAC_CTX *hmac_context(const char *digest) {
    static EVP_MAC_CTX *context;
    static const char *context_digest;
    if (context == NULL) {
        EVP_MAC *hmac = memory_must(EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL));
        context = memory_must(EVP_MAC_CTX_new(hmac));
        EVP_MAC_free(hmac);
    }
    if (digest != context_digest) {
        OSSL_PARAM params[] = {
            OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, (char *)digest, 0),
            OSSL_PARAM_construct_end()};
        if (!EVP_MAC_CTX_set_params(context, params))
            abort();
        context_digest = digest;
    }
    return context;
}

struct span primitive_hmac(struct arena *arena, const char *digest, struct span key,
                           struct pieces message) {
    EVP_MAC_CTX *context = hmac_context(digest);
    unsigned char *mac = arena_alloc(arena, EVP_MAX_MD_SIZE);
    size_t size = 0;
    bool ok = EVP_MAC_init(context, (const unsigned char *)key.data, key.size, NULL);
    for (size_t i = 0; ok && i < message.count; i++)
        ok = EVP_MAC_update(context, (const unsigned char *)message.items[i].data,
                            message.items[i].size);
    if (!ok || !EVP_MAC_final(context, mac, &size, EVP_MAX_MD_SIZE))
        abort(); /* only memory can be lacking */
    return (struct span){(char *)mac, size};
}

bool primitive_ed25519_holds(struct span public_key, struct pieces message, struct span signature) {
    struct buffer whole = {0}; /* pure Ed25519 cannot stream */
    for (size_t i = 0; i < message.count; i++)
        buffer_add(&whole, message.items[i].data, message.items[i].size);
    EVP_PKEY *key = EVP_PKEY_new_raw_public_key(
        EVP_PKEY_ED25519, NULL, (const unsigned char *)public_key.data, public_key.size);
    EVP_MD_CTX *context = memory_must(EVP_MD_CTX_new());
    bool holds = key != NULL && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
                 EVP_DigestVerify(context, (const unsigned char *)signature.data, signature.size,
                                  (const unsigned char *)buffer_text(&whole), whole.size) == 1;
    ERR_clear_error();
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    buffer_free(&whole);
    return holds;
}

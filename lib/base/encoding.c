#include "base/encoding.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *hex_encode(struct arena *arena, struct span bytes) {
    static const char digits[] = "0123456789abcdef"; /* OpenSSL writes upper case */
    char *text = arena_alloc(arena, 2 * bytes.size + 1);
    for (size_t i = 0; i < bytes.size; i++) {
        text[2 * i] = digits[(unsigned char)bytes.data[i] >> 4];
        text[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    return text;
}

char *base64_encode(struct arena *arena, struct span bytes) {
    unsigned char *text = arena_alloc(arena, (bytes.size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(text, (const unsigned char *)bytes.data, (int)bytes.size);
    return (char *)text;
}

char *percent_encode(struct arena *arena, const char *text) {
    char *encoded = arena_alloc(arena, 3 * strlen(text) + 1), *out = encoded;
    for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++)
        out += sprintf(out, isalnum(*at) || strchr("-._", *at) ? "%c" : "%%%02X", *at);
    return encoded;
}

bool hex_decode(struct arena *arena, const char *text, struct span *bytes) {
    size_t size = strlen(text) / 2;
    unsigned char *decoded = arena_alloc(arena, size + 1);
    if (size == 0 || !OPENSSL_hexstr2buf_ex(decoded, size, NULL, text, '\0')) {
        ERR_clear_error();
        return false;
    }
    *bytes = (struct span){(char *)decoded, size};
    return true;
}

bool base64_decode(struct arena *arena, const char *text, struct span *bytes) {
    /* OpenSSL would skip white space. */
    size_t digits =
        strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
    const char *padding = text + digits;
    if (digits == 0 || digits % 4 == 1 || strspn(padding, "=") != strlen(padding))
        return false;
    size_t padded = (digits + 3) / 4 * 4;
    const char *whole = arena_printf(arena, "%.*s==", (int)digits, text);
    unsigned char *decoded = arena_alloc(arena, padded);
    if (EVP_DecodeBlock(decoded, (const unsigned char *)whole, (int)padded) < 0)
        return false;
    *bytes = (struct span){(char *)decoded, digits * 3 / 4};
    return true;
}

char *sha256_hex(struct arena *arena, struct span bytes) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    memory_must(SHA256((const unsigned char *)bytes.data, bytes.size, digest));
    return hex_encode(arena, (struct span){(char *)digest, sizeof digest});
}

char *random_hex(struct arena *arena) {
    unsigned char bytes[16];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        abort();
    return hex_encode(arena, (struct span){(char *)bytes, sizeof bytes});
}

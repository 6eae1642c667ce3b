#include "console/token.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "signature/primitives.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <string.h>

enum { LIFETIME_S = 24 * 3600 };

bool signer_open(struct visit *visit, struct signer *signer, struct error *err) {
    *signer = (struct signer){&visit->arena, NULL, visit->user};
    const char *may = db_value(
        visit->db, &visit->arena,
        "SELECT has_function_privilege('paidonce.form_spend(text)', 'EXECUTE')", DB_NO_ARGS, err);
    if (!text_equal(may, "t"))
        return may != NULL;
    signer->key =
        db_value(visit->db, &visit->arena, "SELECT key FROM paidonce.form_key", DB_NO_ARGS, err);
    return signer->key != NULL;
}

const char *token_seal(struct signer signer, const char *token, const char *shown) {
    const char *parts[] = {signer.user, token, shown};
    struct span pieces[COUNT(parts)];
    for (size_t i = 0; i < COUNT(parts); i++) /* each with its NUL, which keeps them apart */
        pieces[i] = (struct span){parts[i], strlen(parts[i]) + 1};
    return hex_encode(signer.arena, primitive_hmac(signer.arena, "SHA256", span_of(signer.key),
                                                   (struct pieces){pieces, COUNT(pieces)}));
}

static bool same_secret(const char *given, const char *right) {
    return given != NULL && strlen(given) == strlen(right) &&
           CRYPTO_memcmp(given, right, strlen(right)) == 0;
}

bool token_seal_holds(struct signer signer, const char *token, const char *shown,
                      const char *seal) {
    return same_secret(seal, token_seal(signer, token, shown));
}

/* TIME.NONCE.MAC */
static const char *token_of(struct signer signer, int64_t issued_at, const char *nonce) {
    const char *head = arena_printf(signer.arena, "%" PRId64 ".%s", issued_at, nonce);
    return arena_printf(signer.arena, "%s.%s", head, token_seal(signer, head, ""));
}

const char *token_issue(struct signer signer) {
    return token_of(signer, clock_unix(), random_hex(signer.arena));
}

bool token_holds(struct signer signer, const char *token) {
    struct words parts = text_split(signer.arena, token ? token : "", ".");
    int64_t issued_at;
    return parts.count == 3 && text_to_count(span_of(parts.items[0]), &issued_at) &&
           clock_unix() - issued_at <= LIFETIME_S &&
           same_secret(token, token_of(signer, issued_at, parts.items[1]));
}

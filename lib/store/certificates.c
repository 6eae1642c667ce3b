#include "store/certificates.h"

#include "base/encoding.h"

static struct {
    struct arena arena;
    const char *url, *name;
    struct certificate certificate;
} remembered;

static struct certificate copy_of(struct arena *arena, struct certificate certificate) {
    certificate.public_key = span_copy(arena, certificate.public_key);
    return certificate;
}

static void remember(const struct certificate_search *search) {
    arena_free(&remembered.arena);
    remembered.url = arena_text(&remembered.arena, search->url);
    remembered.name = arena_text(&remembered.arena, search->name);
    remembered.certificate = copy_of(&remembered.arena, search->found);
}

bool certificates_find(struct db *db, struct arena *arena, struct certificate_search *search,
                       int64_t now, struct error *err) {
    if (text_equal(remembered.url, search->url) && text_equal(remembered.name, search->name) &&
        now < remembered.certificate.not_after) {
        search->found = copy_of(arena, remembered.certificate);
        return true;
    }
    struct rows *rows =
        db_call(db, "SELECT * FROM paidonce.certificate_find($1, $2, $3, $4)",
                DB_ARGS(search->url, search->name, search->source->name, search->network), err);
    if (rows == NULL)
        return false;
    search->found = (struct certificate){rows_bytes(arena, rows, 0, "public_key"),
                                         rows_integer(rows, 0, "not_after")};
    search->has_room = rows_boolean(rows, 0, "has_room");
    rows_free(rows);
    if (search->found.public_key.size > 0)
        remember(search);
    return true;
}

bool certificates_keep(struct db *db, struct arena *arena, const struct certificate_search *search,
                       struct error *err) {
    struct db_args args =
        DB_ARGS(search->url, search->name, text_of_integer(arena, search->found.not_after),
                search->is_sample ? "t" : "f");
    args.bytes = &search->found.public_key;
    return db_exec(db, "SELECT paidonce.certificate_keep($1, $2, $3, $4, $5)", args, err);
}

bool checksums_bind(struct db *db, struct arena *arena, const char *signed_text, struct span body,
                    int64_t keep_s, struct error *err) {
    struct rows *rows = db_call(db, "SELECT paidonce.checksum_bind($1, $2, $3) AS is_first",
                                DB_ARGS(sha256_hex(arena, span_of(signed_text)),
                                        sha256_hex(arena, body), text_of_integer(arena, keep_s)),
                                err);
    bool ok = rows != NULL &&
              (rows_boolean(rows, 0, "is_first") ||
               FAIL(err, CAUSE_BAD_SIGNATURE,
                    "this signature came before with another body of the same checksum, so someone "
                    "has a recorded request and is forging others from it"));
    rows_free(rows);
    return ok;
}

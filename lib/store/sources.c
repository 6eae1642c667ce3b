#include "store/sources.h"

const char *sources_former_scope(struct db *db, struct arena *arena, const char *name,
                                 struct error *err) {
    return db_value(db, arena, "SELECT paidonce.source_scope($1)",
                    DB_ARGS(text_as_utf8(arena, span_of(name))), err);
}

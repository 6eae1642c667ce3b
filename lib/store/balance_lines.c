#include "store/balance_lines.h"

#include "base/json.h"
#include "base/timestamp.h"

struct json_object *balance_lines_json(struct balance_lines lines, int64_t occurred_at) {
    struct json_object *array = memory_must(json_object_new_array());
    for (size_t i = 0; i < lines.count; i++) {
        const struct balance_line *line = &lines.items[i];
        struct json_object *row = memory_must(json_object_new_object());
        int64_t at = line->occurred_at != 0 ? line->occurred_at : occurred_at;
        char time[TIMESTAMP_SIZE];
        json_add_text(row, "kind", balance_kind_names[line->kind]);
        json_add_text(row, "payment", line->payment);
        json_add_text(row, "id", line->id);
        json_add_text(row, "currency", line->currency);
        json_add_text(row, "amount", line->amount);
        json_add_text(row, "fee", line->fee);
        json_add_text(row, "payout", line->payout);
        json_add_text(row, "key", line->key);
        if (line->has_own_payout_id)
            json_add_boolean(row, "own_payout_id", true);
        json_add_text(row, "occurred_at",
                      at != 0 ? timestamp_format_stated(at, line->is_day, time) : NULL);
        json_append(array, row);
    }
    return array;
}

bool balance_lines_store(struct db *db, const struct source *source, struct balance_lines lines,
                         int64_t *news, struct error *err) {
    if (lines.count == 0)
        return true;
    struct arena arena = {0};
    const char *json = json_finish(&arena, balance_lines_json(lines, 0));
    struct rows *rows = db_call(db, "SELECT paidonce.balance_note($1, $2, $3, now()) AS news",
                                DB_ARGS(source->name, source->scope, json), err);
    bool ok = rows != NULL;
    if (ok && news != NULL)
        *news += rows_integer(rows, 0, "news");
    rows_free(rows);
    arena_free(&arena);
    return ok;
}

#include "report/query.h"

#include "base/embedded.h"
#include "report/output.h"

extern const struct embedded_file report_queries[];

const char *const job_states[JOB_STATES] = {"pending", "dead", "unhandled", "cancelled", "done"};

const char *query_text(const char *name) {
    const struct embedded_file *file = memory_must((void *)embedded_find(report_queries, name));
    return file->text;
}

bool query_into(struct db *db, const char *name, struct db_args args, struct json_object *object,
                struct error *err) {
    struct rows *rows = db_query(db, query_text(name), args, err);
    if (rows == NULL)
        return false;
    struct json_object *array = memory_must(json_object_new_array());
    for (int row = 0; row < rows_count(rows); row++)
        json_append(array, row_as_json(rows, row));
    json_add(object, name, array);
    rows_free(rows);
    return true;
}

bool query_one_into(struct db *db, const char *name, struct db_args args,
                    struct json_object *object, struct error *err) {
    if (!query_into(db, name, args, object, err))
        return false;
    struct json_object *row = json_object_get(json_row(object, name, 0));
    json_object_object_del(object, name);
    if (row != NULL)
        json_add(object, name, row);
    return true;
}

bool query_merge_into(struct db *db, const char *name, struct db_args args,
                      struct json_object *object, struct error *err) {
    struct rows *rows = db_query(db, query_text(name), args, err);
    if (rows == NULL)
        return false;
    if (rows_count(rows) > 0) {
        struct json_object *row = row_as_json(rows, 0);
        struct json_object_iter member;
        json_object_object_foreachC(row, member)
            json_add_or_null(object, member.key, json_object_get(member.val));
        json_object_put(row);
    }
    rows_free(rows);
    return true;
}

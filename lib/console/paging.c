#include "console/paging.h"

#include "report/query.h"

enum { PAGE_ROWS = 50 };

bool paging_cursor(struct visit *visit, const char **cursor, struct error *err) {
    *cursor = visit_field(visit, "after");
    return *cursor == NULL || text_to_count(span_of(*cursor), &(int64_t){0}) ||
           FAIL(err, CAUSE_INPUT, "This link is damaged.");
}

const char *paging_limit(struct visit *visit) {
    return text_of_integer(&visit->arena, PAGE_ROWS + 1);
}

bool paging_query(struct visit *visit, const char *name, struct db_args args, const char *key,
                  struct error *err) {
    if (!query_into(visit->db, name, args, visit->data, err))
        return false;
    if (json_row(visit->data, name, PAGE_ROWS) != NULL) {
        json_object_array_del_idx(json_object_object_get(visit->data, name), PAGE_ROWS, 1);
        const char *after = visit_field(visit, "after");
        int64_t skipped = 0;
        text_to_count(span_of(after ? after : "0"), &skipped);
        json_add_integer(visit->data, "next",
                         key ? json_member_integer(json_row(visit->data, name, PAGE_ROWS - 1), key)
                             : skipped + PAGE_ROWS);
    }
    return true;
}

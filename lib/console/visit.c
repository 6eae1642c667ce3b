#include "console/visit.h"

#include "base/timestamp.h"
#include "document/document.h"

#include <string.h>

struct span visit_bytes(const struct visit *visit, const char *name) {
    struct json_object *member = json_object_object_get(visit->fields, name);
    return member ? value_text(member) : span_of("");
}

const char *visit_field(struct visit *visit, const char *name) {
    struct span text = text_trim(visit_bytes(visit, name));
    if (text.size == 0 || !text_is_utf8(text))
        return NULL;
    const char *value = arena_copy(&visit->arena, text.data, text.size);
    json_add_text(visit->data, arena_printf(&visit->arena, "asked_%s", name), value);
    return value;
}

bool visit_day(struct visit *visit, const char *name, int64_t *unix_s, struct error *err) {
    const char *day = visit_field(visit, name);
    *unix_s = 0;
    return day == NULL ||
           (strlen(day) == strlen("2026-01-31") && day[4] == '-' && timestamp_parse(day, unix_s)) ||
           FAIL(err, CAUSE_INPUT, "--%s: write a day as 2026-01-31", name);
}

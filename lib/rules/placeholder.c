#include "rules/placeholder.h"

#include "rules/condition.h"

#include <string.h>

static const char *name_at(struct arena *arena, const char *brace) {
    return arena_copy(arena, brace + 1, strcspn(brace + 1, "}"));
}

bool placeholders_check(struct arena *arena, const char *text, const char *names,
                        struct error *err) {
    for (const char *at = text; (at = strchr(at, '{')) != NULL; at++) {
        const char *name = name_at(arena, at);
        if (strchr(at, '}') == NULL)
            return FAIL(err, CAUSE_CONFIG, "a { lacks its }");
        if (!text_is_pointer(name) && !words_contain(text_split(arena, names, " "), name))
            return FAIL(err, CAUSE_CONFIG, "between { and } goes a /pointer%s%s",
                        *names ? ", or one of: " : "", names);
    }
    return true;
}

static const char *value_of(const char *name, const struct placeholder *values,
                            const struct item *item) {
    for (; values->name != NULL; values++)
        if (text_equal(values->name, name))
            return values->value;
    return item_text(item, name);
}

const char *placeholders_fill(struct arena *arena, const char *text,
                              const struct placeholder *values, const struct item *item,
                              char *(*escape)(struct arena *arena, const char *value),
                              struct error *err) {
    const char *filled = "";
    for (const char *at; (at = strchr(text, '{')) != NULL; text = strchr(at, '}') + 1) {
        const char *name = name_at(arena, at), *value = value_of(name, values, item);
        if (value == NULL) {
            error_set(err, CAUSE_INPUT, "there is nothing to put for {%s}", name);
            return NULL;
        }
        filled = arena_printf(arena, "%s%.*s%s", filled, (int)(at - text), text,
                              escape ? escape(arena, value) : value);
    }
    return arena_printf(arena, "%s%s", filled, text);
}

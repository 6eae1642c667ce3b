#include "rules/names.h"

struct search {
    const struct subject *subject;
    unsigned fields;
    struct words tried, found; /* expressions as written, and ids */
};

static void try_expression(struct search *search, const struct expression *expression) {
    struct arena *arena = search->subject->view.arena;
    if (expression->count == 0 || words_contain(search->tried, expression->written))
        return;
    *ARENA_PUSH(arena, search->tried) = expression->written;
    for (size_t i = 0; i < expression->count; i++) {
        struct expression alternative = *expression;
        const char *id;
        alternative.items += i;
        alternative.count = 1;
        if (expression_id(&alternative, search->subject, &id, &(struct error){0}) && id != NULL &&
            !words_contain(search->found, id))
            *ARENA_PUSH(arena, search->found) = id;
    }
}

static void try_rules(struct search *search, struct rules rules) {
    for (size_t i = 0; i < rules.count; i++)
        for (int field = 0; field < FIELD_COUNT; field++)
            if (search->fields & BIT(field))
                try_expression(search, &rules.items[i].fields[field]);
}

struct words names_find(const struct provider *provider, const struct subject *subject,
                        unsigned fields) {
    struct search search = {.subject = subject, .fields = fields};
    try_rules(&search, provider->rules);
    try_rules(&search, provider->subscriptions.rules);
    return search.found;
}

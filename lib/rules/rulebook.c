#include "rules/rulebook.h"

#include "base/sections.h"

#include <string.h>

/* Removes a rule with those that depend on it: were they left, they would take events from the rule
 * that replaces it. Returns where the gap is. */
static size_t remove_at(struct rules *rules, size_t place) {
    const char *name = rules->items[place].section->name;
    for (size_t i = place; i > 0;)
        if (text_equal(rule_parent(&rules->items[--i]), name)) {
            remove_at(rules, i);
            i = place = SECTIONS_FIND(*rules, name);
        }
    LIST_REMOVE(*rules, place);
    return place;
}

/* False if its parent is not among these rules, or is one that decides no event. */
static bool join_parent(struct arena *arena, struct rules *rules, struct rule rule) {
    size_t place = SECTIONS_FIND(*rules, rule_parent(&rule));
    if (place == rules->count || rules->items[place].besides != NULL)
        return false;
    rule.family = rules->items[place].family;
    if (rule.refines != NULL)
        rule_inherit(arena, &rule, &rules->items[place]);
    ARENA_INSERT(arena, *rules, place, rule);
    return true;
}

bool rulebook_read(const struct settings_context *context, const struct ini_section *section,
                   struct rules *inherited, struct rules *added, struct error *err) {
    struct arena *arena = context->arena;
    struct rule rule;
    if (!rule_read(context, section, &rule, err))
        return false;
    size_t place = SECTIONS_FIND(*inherited, section->name);
    bool replaces = place < inherited->count;
    if (replaces)
        place = remove_at(inherited, place);
    if (rule_parent(&rule) != NULL)
        return join_parent(arena, added, rule) || join_parent(arena, inherited, rule) ||
               INI_FAIL(err, section, rule.refines ? "refines" : "besides",
                        "must name a rule above this one, or an inherited one, that has no "
                        "besides; correct it");
    if (replaces)
        ARENA_INSERT(arena, *inherited, place, rule);
    else
        *ARENA_PUSH(arena, *added) = rule;
    return true;
}

void rulebook_prepend(struct arena *arena, struct rules *inherited, struct rules added) {
    for (size_t i = 0; i < inherited->count; i++)
        *ARENA_PUSH(arena, added) = inherited->items[i];
    *inherited = added;
}

bool rulebook_complete(struct rules rules, const struct rule *defaults, struct error *err) {
    for (size_t i = 0; i < rules.count; i++)
        if (!rule_complete(&rules.items[i], defaults, err))
            return false;
    return true;
}

void rulebook_drop(struct rules *rules, enum rule_audience audience) {
    size_t kept = 0;
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].audience != audience)
            rules->items[kept++] = rules->items[i];
    rules->count = kept;
}

#include "provider/condition.h"

#include <fnmatch.h>
#include <string.h>

bool conditions_read(const struct settings_context *context, const char *value, void *target,
                     struct error *err) {
    static const struct {
        const char *words;
        enum comparison comparison;
        bool takes_values;
    } verbs[] = {{"is not ", COMPARE_IS_NOT, true},
                 {"is ", COMPARE_IS, true},
                 {"exists", COMPARE_EXISTS, false},
                 {"missing", COMPARE_MISSING, false}};
    if (!text_after(value, "/") && !text_after(value, "../"))
        return FAIL(err, CAUSE_CONFIG, "a condition starts with a /pointer");
    size_t size = strcspn(value, " \t");
    const char *verb = value + size + strspn(value + size, " \t");
    for (size_t i = 0; i < COUNT(verbs); i++) {
        const char *rest = text_after(verb, verbs[i].words);
        if (rest == NULL || (*rest != '\0') != verbs[i].takes_values)
            continue;
        struct conditions *conditions = target;
        struct condition *condition = ARENA_PUSH(context->arena, *conditions);
        condition->pointer = arena_copy(context->arena, value, size);
        condition->comparison = verbs[i].comparison;
        return setting_words(context, rest, &condition->values, err);
    }
    return FAIL(err, CAUSE_CONFIG, "after the pointer comes is, is not, exists or missing");
}

bool patterns_match(struct words patterns, const char *text) {
    for (size_t i = 0; i < patterns.count; i++)
        if (fnmatch(patterns.items[i], text, FNM_NOESCAPE) == 0)
            return true;
    return false;
}

static bool holds(const struct condition *condition, struct json_object *value) {
    if (condition->comparison == COMPARE_EXISTS || condition->comparison == COMPARE_MISSING)
        return (value != NULL) == (condition->comparison == COMPARE_EXISTS);
    struct span text = value_text(value);
    bool matches = value != NULL && strlen(text.data) == text.size &&
                   patterns_match(condition->values, text.data);
    return matches == (condition->comparison == COMPARE_IS);
}

bool conditions_hold(struct conditions conditions, const struct item *item, const char **absent) {
    const char *first_absent = NULL;
    for (size_t i = 0; i < conditions.count; i++) {
        const struct condition *condition = &conditions.items[i];
        struct json_object *value = item_find(item, condition->pointer);
        if (holds(condition, value))
            continue;
        if (value != NULL || condition->comparison != COMPARE_IS)
            return false;
        first_absent = first_absent ? first_absent : condition->pointer;
    }
    if (first_absent != NULL)
        *absent = first_absent;
    return first_absent == NULL;
}

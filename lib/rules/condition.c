#include "rules/condition.h"

#include "document/cell.h"
#include "document/name_key.h"

#include <fnmatch.h>
#include <json-c/json.h>
#include <string.h>

/* The first step of the pointer that is only a *, from its slash on; or NULL. */
static const char *find_star(const char *pointer) {
    const char *star = strstr(pointer, "/*");
    while (star != NULL && star[2] != '\0' && star[2] != '/')
        star = strstr(star + 2, "/*");
    return star;
}

static bool check_operand(const char *operand, struct error *err) {
    if (text_is_pointer(operand) ? strpbrk(operand, " \t") == NULL && find_star(operand) == NULL
                                 : amount_parse(operand, 0, &(struct amount){0}, err))
        return true;
    return FAIL(err, CAUSE_CONFIG, "after the sign comes a number, or one /pointer without *");
}

/* What follows the pointer or the columns. False if it is no comparison. */
static bool read_comparison(const struct settings_context *context, const char *text,
                            struct condition *condition) {
    static const struct {
        const char *words;
        enum comparison comparison;
        enum { NOTHING, PATTERNS, OPERAND } takes;
    } verbs[] = {{"is not ", COMPARE_IS_NOT, PATTERNS},
                 {"is ", COMPARE_IS, PATTERNS},
                 {"exists", COMPARE_EXISTS, NOTHING},
                 {"missing", COMPARE_MISSING, NOTHING},
                 {"< ", COMPARE_LESS, OPERAND},
                 {"> ", COMPARE_GREATER, OPERAND},
                 {"== ", COMPARE_EQUAL, OPERAND},
                 {"!= ", COMPARE_UNEQUAL, OPERAND},
                 {"has several", COMPARE_SEVERAL, NOTHING}};
    for (size_t i = 0; i < COUNT(verbs); i++) {
        const char *rest = text_after(text, verbs[i].words);
        if (rest == NULL || (*rest == '\0') != (verbs[i].takes == NOTHING))
            continue;
        condition->comparison = verbs[i].comparison;
        if (verbs[i].takes != OPERAND)
            return setting_words(context, rest, &condition->values, &(struct error){0});
        condition->operand = rest + strspn(rest, " \t");
        return true;
    }
    return false;
}

bool conditions_read(const struct settings_context *context, const char *value, void *target,
                     struct error *err) {
    if (!text_is_pointer(value))
        return FAIL(err, CAUSE_CONFIG, "a condition starts with a /pointer");
    size_t size = strcspn(value, " \t");
    struct condition *condition = ARENA_PUSH(context->arena, *(struct conditions *)target);
    *condition = (struct condition){.pointer = arena_copy(context->arena, value, size)};
    if (!read_comparison(context, value + size + strspn(value + size, " \t"), condition) ||
        condition->comparison == COMPARE_SEVERAL)
        return FAIL(err, CAUSE_CONFIG,
                    "after the pointer comes is, is not, exists, missing, <, >, == or !=");
    return condition->operand == NULL || check_operand(condition->operand, err);
}

bool row_conditions_read(const struct settings_context *context, const char *value, void *target,
                         struct error *err) {
    struct condition *condition = ARENA_PUSH(context->arena, *(struct conditions *)target);
    if (!columns_parse(context->arena, &value, &condition->columns, err))
        return false;
    return (read_comparison(context, value, condition) &&
            (condition->operand == NULL || text_equal(condition->operand, "0"))) ||
           FAIL(err, CAUSE_CONFIG,
                "after the column comes is, is not, exists, missing, has several, < 0, > 0, == 0 "
                "or != 0");
}

bool condition_replace(const struct settings_context *context, const char *value, void *target,
                       struct error *err) {
    *(struct conditions *)target = (struct conditions){0};
    return *value == '\0' || conditions_read(context, value, target, err);
}

bool filters_read(const struct settings_context *context, const char *value, void *target,
                  struct error *err) {
    const struct conditions *filters = target;
    return conditions_read(context, value, target, err) &&
           (find_star(filters->items[filters->count - 1].pointer) != NULL ||
            FAIL(err, CAUSE_CONFIG, "chooses among the elements of a list; put * for the index"));
}

bool patterns_match(struct words patterns, const char *text) {
    for (size_t i = 0; i < patterns.count; i++)
        if (fnmatch(patterns.items[i], text, FNM_NOESCAPE) == 0)
            return true;
    return false;
}

/* Whether a value that is there is one that the condition speaks of. */
static bool matches(const struct condition *condition, const struct item *item,
                    struct json_object *value) {
    if (condition->comparison == COMPARE_EXISTS || condition->comparison == COMPARE_MISSING)
        return true;
    struct span text = value_text(value);
    if (strlen(text.data) != text.size)
        return false;
    const char *other = condition->operand;
    if (other == NULL)
        return patterns_match(condition->values, text.data);
    if (text_is_pointer(other))
        other = value_text(item_find(item, other)).data;
    if (condition->comparison == COMPARE_EQUAL || condition->comparison == COMPARE_UNEQUAL)
        return text_equal(text.data, other) == (condition->comparison == COMPARE_EQUAL);
    int order = amount_compare_texts(text.data, other);
    return condition->comparison == COMPARE_LESS ? order < 0 : order > 0;
}

/* `is not` and `missing` hold if no value matches, and the others if any does. */
static bool holds(const struct condition *condition, const struct item *item,
                  struct selection values) {
    bool any = false;
    for (size_t i = 0; i < values.count && !any; i++)
        any = matches(condition, item, values.items[i]);
    return any !=
           (condition->comparison == COMPARE_IS_NOT || condition->comparison == COMPARE_MISSING);
}

/* `path` is a pointer up to and with the * that `element` stands at. */
static bool is_seen(struct view view, const char *path, const struct item *element) {
    for (size_t i = 0; i < view.where.count; i++) {
        const struct condition *filter = &view.where.items[i];
        const char *within = text_after(filter->pointer, path);
        if (within == NULL || find_star(within) != NULL)
            continue;
        struct json_object *value = item_find(element, within);
        if (!holds(filter, view.item, (struct selection){.items = &value, .count = value != NULL}))
            return false;
    }
    return true;
}

/* Follows `rest`, the end of `pointer`, from `from`. */
static void collect(struct view view, const char *pointer, const char *rest,
                    const struct item *from, struct selection *values) {
    const char *star = find_star(rest);
    struct json_object *list =
        star ? item_find(from, arena_copy(view.arena, rest, (size_t)(star - rest))) : NULL;
    if (star == NULL || !json_object_is_type(list, json_type_array)) {
        struct json_object *value = item_find(from, rest);
        if (value != NULL)
            *ARENA_PUSH(view.arena, *values) = value;
        values->has_gaps |= value == NULL && star == NULL;
        return;
    }
    const char *path = arena_copy(view.arena, pointer, (size_t)(star + 2 - pointer));
    for (size_t i = 0, seen = 0; i < json_object_array_length(list); i++) {
        struct item element = {from->root, json_object_array_get_idx(list, i)};
        if (is_seen(view, path, &element) && (!text_equal(path, view.each) || seen++ == view.nth))
            collect(view, pointer, star + 2, &element, values);
    }
}

struct selection view_select(struct view view, const char *pointer) {
    struct selection values = {0};
    collect(view, pointer, pointer, view.item, &values);
    return values;
}

/* Words are compared by their keys, and numbers as a spreadsheet writes them. */
static bool holds_in_row(const struct condition *condition, struct row_cells row) {
    const char *text = row_text(row, condition->columns);
    switch (condition->comparison) {
    case COMPARE_IS:
    case COMPARE_IS_NOT:
        return keys_match(condition->values, text) == (condition->comparison == COMPARE_IS);
    case COMPARE_EXISTS:
    case COMPARE_MISSING:
        return (*text != '\0') == (condition->comparison == COMPARE_EXISTS);
    case COMPARE_LESS:
        return cell_sign(text) == SIGN_NEGATIVE;
    case COMPARE_GREATER:
        return cell_sign(text) == SIGN_POSITIVE;
    case COMPARE_EQUAL:
        return cell_sign(text) == SIGN_ZERO;
    case COMPARE_UNEQUAL:
        return cell_sign(text) == SIGN_NEGATIVE || cell_sign(text) == SIGN_POSITIVE;
    case COMPARE_SEVERAL:
        return strchr(text, ',') != NULL;
    }
    return false;
}

bool conditions_hold(struct conditions conditions, struct view view, const char **absent) {
    const char *first_absent = NULL;
    for (size_t i = 0; i < conditions.count; i++) {
        const struct condition *condition = &conditions.items[i];
        struct selection values =
            view.row ? (struct selection){0} : view_select(view, condition->pointer);
        if (view.row ? holds_in_row(condition, *view.row) : holds(condition, view.item, values))
            continue;
        if (view.row != NULL || values.count > 0 || condition->comparison != COMPARE_IS)
            return false;
        first_absent = first_absent ? first_absent : condition->pointer;
    }
    if (first_absent != NULL && absent != NULL)
        *absent = first_absent;
    return first_absent == NULL;
}

#include "rules/cell_value.h"

#include <string.h>

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t");
}

static bool read_term(struct arena *arena, const char **at, struct cell_term *term,
                      struct error *err) {
    const char *start = *at;
    const char *end = *start == '{'   ? strchr(start, '}')
                      : *start == '"' ? strchr(start + 1, '"')
                                      : NULL;
    if (end == NULL || end == start + 1)
        return FAIL(err, CAUSE_CONFIG, "expected a {column} or a \"literal\"");
    const char *inner = arena_copy(arena, start + 1, (size_t)(end++ - start - 1));
    size_t pointer_size = *start == '{' && *end == '/' ? strcspn(end, " \t|+") : 0;
    term->column = *start == '{' ? inner : NULL;
    term->text = *start == '"'      ? inner
                 : pointer_size > 0 ? arena_copy(arena, end, pointer_size)
                                    : NULL;
    *at = skip_spaces(end + pointer_size);
    return true;
}

/* Reads as far as the value goes, and leaves `*at` there. */
static bool read_value(struct arena *arena, const char **at, bool is_sum, struct cell_value *value,
                       struct error *err) {
    for (char joiner = '|';; joiner = *(*at)++) {
        *at = skip_spaces(*at);
        if (joiner == '|') {
            *ARENA_PUSH(arena, *value) = (struct cell_terms){0};
            if (is_sum && **at == '-') {
                joiner = '-';
                *at = skip_spaces(*at + 1);
            }
        }
        struct cell_terms *terms = &value->items[value->count - 1];
        struct cell_term *term = ARENA_PUSH(arena, *terms);
        term->is_subtracted = joiner == '-';
        if (!read_term(arena, at, term, err))
            return false;
        if (**at != '|' && **at != '+' && (**at != '-' || !is_sum))
            return true;
    }
}

static bool read_whole(struct arena *arena, const char *text, bool is_sum, struct cell_value *value,
                       struct error *err) {
    *value = (struct cell_value){.is_set = true};
    return *text == '\0' ||
           (read_value(arena, &text, is_sum, value, err) &&
            (*text == '\0' ||
             FAIL(err, CAUSE_CONFIG, "terms are joined by + or |, and amounts also by -")));
}

bool cell_value_read(const struct settings_context *context, const char *value, void *target,
                     struct error *err) {
    return read_whole(context->arena, value, false, target, err);
}

bool cell_sum_read(const struct settings_context *context, const char *value, void *target,
                   struct error *err) {
    return read_whole(context->arena, value, true, target, err);
}

bool cell_conditions_read(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    static const struct {
        const char *words;
        enum cell_test test;
    } verbs[] = {{"is not ", CELL_IS_NOT},  {"is ", CELL_IS},        {"exists", CELL_EXISTS},
                 {"missing", CELL_MISSING}, {"< 0", CELL_NEGATIVE},  {"> 0", CELL_POSITIVE},
                 {"== 0", CELL_ZERO},       {"!= 0", CELL_NOT_ZERO}, {"has several", CELL_SEVERAL}};
    struct cell_conditions *conditions = target;
    struct cell_condition *condition = ARENA_PUSH(context->arena, *conditions);
    if (!read_value(context->arena, &value, false, &condition->value, err))
        return false;
    for (size_t i = 0; i < COUNT(verbs); i++) {
        const char *rest = text_after(value, verbs[i].words);
        condition->test = verbs[i].test;
        if (rest != NULL && (*rest != '\0') == (verbs[i].test <= CELL_IS_NOT))
            return setting_words(context, rest, &condition->words, err);
    }
    return FAIL(
        err, CAUSE_CONFIG,
        "after the column comes is, is not, exists, missing, has several, < 0, > 0, == 0 or != 0");
}

struct cell_value cell_value_of(struct arena *arena, const char *column) {
    struct cell_value value = {.is_set = true};
    struct cell_terms *terms = ARENA_PUSH(arena, value);
    ARENA_PUSH(arena, *terms)->column = column;
    return value;
}

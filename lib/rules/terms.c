#include "rules/terms.h"

#include "document/document.h"

#include <json-c/json.h>
#include <string.h>

enum grammar { OF_POINTERS = 0, OF_COLUMNS = 1, AS_SUM = 2 };

bool text_is_pointer(const char *text) {
    return text_after(text, "/") || text_after(text, "../");
}

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t");
}

/* Each reader leaves `*at` after what it has read. This one gives NULL for "" or {}, or if the
 * closing mark is missing. */
static const char *read_enclosed(struct arena *arena, const char **at, char closing) {
    const char *start = *at + 1, *end = strchr(start, closing);
    if (end == NULL || end == start)
        return NULL;
    *at = end + 1;
    return arena_copy(arena, start, (size_t)(end - start));
}

static const char *read_word(struct arena *arena, const char **at) {
    const char *start = *at;
    *at += strcspn(start, " \t|+");
    return arena_copy(arena, start, (size_t)(*at - start));
}

static bool read_column(struct arena *arena, const char **at, struct term *term,
                        struct error *err) {
    term->kind = TERM_COLUMN;
    if (**at != '{' || (term->column = read_enclosed(arena, at, '}')) == NULL)
        return FAIL(err, CAUSE_CONFIG, "expected a {column} or a \"literal\"");
    term->text = **at == '/' ? read_word(arena, at) : NULL;
    return true;
}

/* Turns @abs(/pointer) and its like into the pointer. */
static void read_function(struct arena *arena, struct term *term) {
    const char *of_abs = text_after(term->text, "@abs(");
    const char *inside = of_abs ? of_abs : text_after(term->text, "@basename(");
    if (inside != NULL && text_is_pointer(inside) && inside[strlen(inside) - 1] == ')') {
        term->take = of_abs ? TAKE_ABS : TAKE_BASENAME;
        term->text = arena_copy(arena, inside, strlen(inside) - 1);
    }
}

static bool read_term(struct arena *arena, const char **at, unsigned grammar, struct term *term,
                      struct error *err) {
    if (**at == '"') {
        term->kind = TERM_LITERAL;
        return (term->text = read_enclosed(arena, at, '"')) != NULL ||
               FAIL(err, CAUSE_CONFIG, "a literal is empty or lacks its closing quote");
    }
    if (grammar & OF_COLUMNS)
        return read_column(arena, at, term, err);
    term->text = read_word(arena, at);
    read_function(arena, term);
    if (text_is_pointer(term->text))
        term->kind = TERM_POINTER;
    else if (strcmp(term->text, "@id") == 0)
        term->kind = TERM_SIGNED_ID;
    else if (strcmp(term->text, "@hash") == 0)
        term->kind = TERM_HASH;
    else
        return FAIL(err, CAUSE_CONFIG,
                    "expected a /pointer, a \"literal\", @id, @hash, @abs(/pointer) or "
                    "@basename(/pointer)");
    return true;
}

static bool read_terms(struct arena *arena, const char **at, unsigned grammar,
                       struct expression *expression, struct error *err) {
    *expression = (struct expression){.written = *at};
    for (char joiner = '|';; joiner = *(*at)++) {
        if (joiner == '|')
            *ARENA_PUSH(arena, *expression) = (struct terms){0};
        *at = skip_spaces(*at);
        if (joiner == '|' && **at == '-' && grammar == (OF_COLUMNS | AS_SUM))
            joiner = *(*at)++;
        struct terms *terms = &expression->items[expression->count - 1];
        struct term *term = ARENA_PUSH(arena, *terms);
        term->is_subtracted = joiner == '-';
        *at = skip_spaces(*at);
        if (!read_term(arena, at, grammar, term, err))
            return false;
        *at = skip_spaces(*at);
        if (**at != '|' && **at != '+' && (**at != '-' || !(grammar & AS_SUM)))
            return true;
    }
}

static bool read_whole(struct arena *arena, const char *text, unsigned grammar,
                       struct expression *expression, struct error *err) {
    *expression = (struct expression){.written = text};
    if (*text != '\0' && !read_terms(arena, &text, grammar, expression, err))
        return false;
    return *text == '\0' ||
           FAIL(err, CAUSE_CONFIG, "terms are joined by + or |, and amounts also by -");
}

bool expression_read(const struct settings_context *context, const char *value, void *target,
                     struct error *err) {
    return read_whole(context->arena, value, OF_POINTERS, target, err);
}

bool sum_read(const struct settings_context *context, const char *value, void *target,
              struct error *err) {
    return read_whole(context->arena, value, OF_POINTERS | AS_SUM, target, err);
}

bool column_expression_read(const struct settings_context *context, const char *value, void *target,
                            struct error *err) {
    return read_whole(context->arena, value, OF_COLUMNS, target, err);
}

bool column_sum_read(const struct settings_context *context, const char *value, void *target,
                     struct error *err) {
    return read_whole(context->arena, value, OF_COLUMNS | AS_SUM, target, err);
}

bool columns_parse(struct arena *arena, const char **at, struct expression *expression,
                   struct error *err) {
    return read_terms(arena, at, OF_COLUMNS, expression, err);
}

struct expression expression_of_column(struct arena *arena, const char *column) {
    struct expression expression = {.written = column};
    struct terms *terms = ARENA_PUSH(arena, expression);
    *ARENA_PUSH(arena, *terms) = (struct term){.kind = TERM_COLUMN, .column = column};
    return expression;
}

static const char *within_json(struct arena *arena, const char *cell, const char *pointer) {
    struct item item = {.object = document_parse_json(span_of(cell), &(struct error){0})};
    const char *text = item_text(&item, pointer);
    text = arena_text(arena, text ? text : "");
    json_object_put(item.object);
    return text;
}

const char *term_in_row(const struct term *term, struct row_cells row) {
    if (term->kind != TERM_COLUMN)
        return term->text;
    const char *cell = term->place >= 0 && (size_t)term->place < row.cells.count
                           ? row.cells.items[term->place]
                           : "";
    return term->text != NULL && *cell != '\0' ? within_json(row.arena, cell, term->text) : cell;
}

const char *row_text(struct row_cells row, struct expression expression) {
    for (size_t i = 0; i < expression.count; i++) {
        const char *joined = NULL, *part = "";
        for (size_t k = 0; k < expression.items[i].count; k++) {
            if (*(part = term_in_row(&expression.items[i].items[k], row)) == '\0')
                break;
            joined = joined ? arena_printf(row.arena, "%s:%s", joined, part) : part;
        }
        if (*part != '\0')
            return joined;
    }
    return "";
}

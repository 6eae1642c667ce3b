#include "provider_export/row_cells.h"

#include "provider_export/columns.h"

#include <json-c/json.h>
#include <string.h>

static const char *within_json(struct arena *arena, const char *cell, const char *pointer) {
    struct item item = {.object = document_parse_json(span_of(cell), &(struct error){0})};
    const char *text = item_text(&item, pointer);
    text = arena_text(arena, text ? text : "");
    json_object_put(item.object);
    return text;
}

const char *row_term(struct row_cells row, const struct cell_term *term) {
    if (term->column == NULL)
        return term->text;
    const char *cell = term->place >= 0 && (size_t)term->place < row.cells.count
                           ? row.cells.items[term->place]
                           : "";
    return term->text != NULL && *cell != '\0' ? within_json(row.arena, cell, term->text) : cell;
}

const char *row_text(struct row_cells row, struct cell_value value) {
    for (size_t i = 0; i < value.count; i++) {
        const char *joined = NULL, *part = "";
        for (size_t k = 0; k < value.items[i].count; k++) {
            if (*(part = row_term(row, &value.items[i].items[k])) == '\0')
                break;
            joined = joined ? arena_printf(row.arena, "%s:%s", joined, part) : part;
        }
        if (*part != '\0')
            return joined;
    }
    return "";
}

const char *row_figure(struct row_cells row, struct cell_value value) {
    for (size_t i = 0; i < value.count; i++)
        for (size_t k = 0; k < value.items[i].count; k++) {
            const char *text = row_term(row, &value.items[i].items[k]);
            if (*text != '\0')
                return text;
        }
    return "";
}

static bool holds(const struct cell_condition *condition, const char *text) {
    switch (condition->test) {
    case CELL_IS:
        return keys_match(condition->words, text);
    case CELL_IS_NOT:
        return !keys_match(condition->words, text);
    case CELL_EXISTS:
        return *text != '\0';
    case CELL_MISSING:
        return *text == '\0';
    case CELL_NEGATIVE:
        return cell_sign(text) == SIGN_NEGATIVE;
    case CELL_POSITIVE:
        return cell_sign(text) == SIGN_POSITIVE;
    case CELL_ZERO:
        return cell_sign(text) == SIGN_ZERO;
    case CELL_NOT_ZERO:
        return cell_sign(text) == SIGN_NEGATIVE || cell_sign(text) == SIGN_POSITIVE;
    case CELL_SEVERAL:
        return strchr(text, ',') != NULL;
    }
    return false;
}

bool row_meets(struct row_cells row, struct cell_conditions conditions) {
    for (size_t i = 0; i < conditions.count; i++)
        if (!holds(&conditions.items[i], row_text(row, conditions.items[i].value)))
            return false;
    return true;
}

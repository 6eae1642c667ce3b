#include "console/items.h"

#include "console/slip.h"

static bool is_among(const char *word, struct arena *arena, const char *list) {
    return words_contain(text_split(arena, list, " "), word);
}

static void drop_commands(struct visit *visit, struct json_object *row, const char *member) {
    const char *text = json_member_text(row, member);
    if (text == NULL || json_member_text(visit->data, "token") == NULL)
        return;
    const char *remedy = strstr(text, ". To resolve: ");
    text = remedy ? arena_copy(&visit->arena, text, (size_t)(remedy - text)) : text;
    json_add_text(row, member, slip_without_jargon(&visit->arena, text));
}

static void mark_item(struct visit *visit, struct json_object *item) {
    struct arena *arena = &visit->arena;
    const char *reason = json_member_text(item, "reason"),
               *advice = json_member_text(item, "advice");
    json_add_boolean(item, arena_printf(arena, "advice_%s", advice), true);
    json_add_boolean(item, "is_held", text_equal(reason, "fulfilment_held"));
    json_add_boolean(item, "is_disagreement", text_equal(reason, "disagreement"));
    json_add_boolean(item, "is_unknown_type", text_equal(reason, "unknown_type"));
    json_add_boolean(
        item, "can_move",
        !text_equal(advice, "attach") &&
            is_among(reason, arena, "already_paid amount_mismatch not_payable unknown_order"));
    json_add_boolean(item, "can_reprocess",
                     is_among(reason, arena, "review wrong_mode unknown_type"));
    drop_commands(visit, item, "cause");
}

void items_mark(struct visit *visit) {
    struct json_object *row;
    for (size_t i = 0; (row = json_row(visit->data, "attention", i)) != NULL; i++)
        mark_item(visit, row);
    for (size_t i = 0; (row = json_row(visit->data, "timeline", i)) != NULL; i++) {
        const char *kind = json_member_text(row, "kind");
        json_add_boolean(row, "can_reprocess",
                         text_equal(kind, "delivery") &&
                             is_among(json_member_text(row, "what"), &visit->arena,
                                      "ignored unreadable wrong_mode needs_review"));
        if (text_equal(kind, "attention"))
            drop_commands(visit, row, "detail");
    }
}

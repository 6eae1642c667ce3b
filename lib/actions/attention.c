#include "actions/attention.h"

static const struct {
    const char *outcome;
    struct attachment attachment;
} attachments[] = {
    {"applied", {true, "Attached; the order is settled."}},
    {"no_change", {true, "It was attached already."}},
    {"already_paid",
     {false, "Attached, but the order had been paid before. Refund the payment, or attach it to "
             "another order."}},
    {NULL,
     {false, "Attached, but the order's state is not payable. Make it so and attach again, or "
             "resolve the item."}},
};

bool action_attach(struct action action, const struct source *source, const char *payment,
                   const char *order, struct attachment *attachment, struct error *err) {
    if (!db_begin(action.db, DB_WRITE, err))
        return false;
    const char *outcome =
        db_value(action.db, action.arena, "SELECT paidonce.payment_attach($1, $2, $3)",
                 DB_ARGS(source->scope, payment, order), err);
    size_t row = 0;
    while (attachments[row].outcome != NULL && !text_equal(attachments[row].outcome, outcome))
        row++;
    *attachment = attachments[row].attachment;
    bool ok =
        outcome != NULL && (text_equal(outcome, "no_change") ||
                            action_log(action, "attach", payment,
                                       arena_printf(action.arena, "to order %s", order), err));
    return db_end(action.db, ok, err);
}

bool action_resolve(struct action action, const char *item, bool *closed, struct error *err) {
    if (!text_to_count(span_of(item), &(int64_t){0}))
        return FAIL(err, CAUSE_USAGE, "an item is a number from `paidonce attention`");
    if (!db_begin(action.db, DB_WRITE, err))
        return false;
    const char *subject = db_value(action.db, action.arena, "SELECT paidonce.attention_resolve($1)",
                                   DB_ARGS(item), err);
    *closed = subject != NULL && *subject != '\0';
    bool ok = subject != NULL &&
              (!*closed || action_log(action, "resolve", subject,
                                      arena_printf(action.arena, "item %s", item), err));
    return db_end(action.db, ok, err);
}

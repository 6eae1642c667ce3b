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
    const char *outcome =
        db_value(action.db, action.arena,
                 "SELECT outcome, CASE WHEN outcome <> 'no_change' THEN"
                 "  paidonce.action_log($4, $5, 'attach', $2, 'to order ' || $3, $1) END"
                 " FROM paidonce.payment_attach($1, $2, $3) outcome",
                 DB_ARGS(source->scope, payment, order, action.actor, action.reason), err);
    size_t row = 0;
    while (attachments[row].outcome != NULL && !text_equal(attachments[row].outcome, outcome))
        row++;
    *attachment = attachments[row].attachment;
    return outcome != NULL;
}

bool action_resolve(struct action action, const char *item, bool *closed, struct error *err) {
    if (!text_to_count(span_of(item), &(int64_t){0}))
        return FAIL(err, CAUSE_USAGE, "an item is a number from `paidonce attention`");
    const char *subject =
        db_value(action.db, action.arena,
                 "SELECT subject, paidonce.action_log($2, $3, 'resolve', subject,"
                 "  'item ' || $1::bigint, paidonce.attention_scope($1))"
                 " FROM paidonce.attention_resolve($1) subject WHERE subject IS NOT NULL",
                 DB_ARGS(item, action.actor, action.reason), err);
    *closed = subject != NULL && *subject != '\0';
    return subject != NULL;
}

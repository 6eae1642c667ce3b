#include "cli/action.h"

static const struct outcome {
    const char *name, *message;
} outcomes[] = {
    {"applied", "Attached; the order is settled."},
    {"no_change", "It was attached already."},
    {"already_paid", "Attached; the order had been paid before."},
    {NULL, "Attached, but the order's state is not payable. Make it so and attach again, or "
           "resolve the item."},
};

static bool run(struct invocation *call, struct error *err) {
    const char *payment = command_operand(call, 1), *order = command_operand(call, 2);
    const struct source *source = action_source(call, err);
    struct action action;
    if (source == NULL || !action_read(call, NULL, &action, err) ||
        !db_begin(call->db, DB_WRITE, err))
        return false;
    struct rows *rows = db_query(call->db, "SELECT paidonce.payment_attach($1, $2, $3)",
                                 DB_ARGS(source->scope, payment, order), err);
    const struct outcome *outcome = outcomes;
    while (rows != NULL && outcome->name != NULL && !text_equal(outcome->name, rows_at(rows, 0, 0)))
        outcome++;
    bool ok = rows != NULL && (text_equal(outcome->name, "no_change") ||
                               action_log(call->db, action, "attach", payment,
                                          arena_printf(call->arena, "to order %s", order), err));
    rows_free(rows);
    return db_end(call->db, ok, err) && puts(outcome->message) >= 0 && outcome->name != NULL;
}

const struct command command_attach = {
    .usage = {.name = "attach",
              .operands = "SOURCE PAYMENT ORDER",
              .least = 3,
              .most = 3,
              .summary = "Let a payment pay an order, even if it is short or names another.\n"
                         "Safe to repeat. A payment that an order stands on cannot be moved.",
              .flags = (const struct flag[]){ACTION_FLAGS, {0}},
              .examples =
                  "paidonce attach shop pi_123 A-1001 --reason 'bank fee of 0.50 waived'\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};

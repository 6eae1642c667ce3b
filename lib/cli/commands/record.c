#include "actions/record.h"
#include "cli/action.h"

static bool run(struct invocation *call, struct error *err) {
    struct entry entry = {.fact = command_operand(call, 1), .at = command_flag(call, "at")};
    struct action action;
    struct recorded recorded = {0};
    if (!action_read(call, NULL, &action, err))
        return false;
    const struct source *source = action_source(action, command_operand(call, 0), err);
    for (int field = 0; field < FIELD_COUNT; field++) /* the flags have the names of the fields */
        entry.fields[field] = command_flag(call, field_kinds[field].name);
    return source != NULL && db_begin(call->db, DB_WRITE, err) &&
           db_end(call->db, action_record(action, source, &entry, &recorded, err), err) &&
           printf("%s: %s\n", recorded.event_id, recorded.decision) >= 0;
}

static const struct flag flags[] = {
    {"payment", "ID", "the payment; for a bank transfer, its reference"},
    {"order", "ORDER", "the order that it pays"},
    {"account", "ACCOUNT", "the prepaid account"},
    {"id", "ID", "the refund, dispute, credit or debit; the provider's own, if it has one"},
    {"amount", "AMOUNT", "in major units"},
    {"currency", "CODE", "such as EUR"},
    {"at", "TIME", "when the money moved, if not now; in [books] zone unless it names one"},
    ACTION_FLAGS,
    {0},
};

const struct command command_record = {
    .usage = {.name = "record",
              .operands = "SOURCE FACT",
              .least = 2,
              .most = 2,
              .summary =
                  "Book money that no webhook reports, such as a bank transfer.\n"
                  "FACT is paid, refund, chargeback, chargeback_reversed, credit or debit.\n"
                  "SOURCE is manual for money that went through no provider. Safe to repeat.",
              .flags = flags,
              .examples = "paidonce record manual paid --payment BANK-77 --order A-1001 --amount "
                          "19.99 --currency EUR --reason transfer\n"
                          "paidonce record shop refund --payment pi_123 --id cash-1 --amount 5 "
                          "--currency EUR --reason damaged\n"},
    .group = GROUP_MEND,
    .needs = NEEDS_CONFIG,
    .run = run,
};

#include "cli/command.h"

static const struct part {
    const char *name, *outcome;
} parts[] = {
    {"responder", "The responder can now run as that role."},
    {"console", "The console can now run as that role."},
    {"operator", "The console, with actions, can now run as that role."},
    {"application", "That role can now call spend, and read the views accounts and subscriptions."},
};

static bool run(struct invocation *call, struct error *err) {
    const char *role = command_operand(call, 1);
    const struct part *part = parts;
    while (!text_equal(part->name, command_operand(call, 0)))
        if (++part == parts + COUNT(parts))
            return FAIL(err, CAUSE_USAGE, "PART is responder, console, operator or application");
    const char *known = db_value(call->db, call->arena, "SELECT 1 FROM pg_roles WHERE rolname = $1",
                                 DB_ARGS(role), err);
    if (known != NULL && *known == '\0')
        return FAIL(err, CAUSE_NOT_FOUND,
                    "there is no role %s; have it made with CREATE ROLE ... LOGIN", role);
    if (known == NULL || !db_begin(call->db, DB_WRITE, err))
        return false;
    bool ok =
        db_exec(call->db, "INSERT INTO paidonce.grantees VALUES ($1, $2) ON CONFLICT DO NOTHING",
                DB_ARGS(role, part->name), err) &&
        db_exec(call->db, "CALL paidonce.grants_renew()", DB_NO_ARGS, err);
    return db_end(call->db, ok, err) && puts(part->outcome) >= 0;
}

const struct command command_grant = {
    .usage = {.name = "grant",
              .operands = "PART ROLE",
              .least = 2,
              .most = 2,
              .summary =
                  "Give a database role the least that one part of the system needs.\n"
                  "PART is responder (hands in events), console (reads), operator (also acts)\n"
                  "or application (spends, and reads balances and access).",
              .examples = "paidonce grant responder shop_hooks\npaidonce grant console "
                          "shop_support\npaidonce grant operator shop_owner\n"
                          "paidonce grant application shop_app\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_CONFIG,
    .run = run,
};

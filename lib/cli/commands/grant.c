#include "cli/command.h"

static bool run(struct invocation *call, struct error *err) {
    const char *part = command_operand(call, 0), *role = command_operand(call, 1);
    if (!text_equal(part, "responder") && !text_equal(part, "console") &&
        !text_equal(part, "operator"))
        return FAIL(err, CAUSE_USAGE, "PART is responder, console or operator");
    const char *known = db_value(call->db, call->arena, "SELECT 1 FROM pg_roles WHERE rolname = $1",
                                 DB_ARGS(role), err);
    if (known != NULL && *known == '\0')
        return FAIL(err, CAUSE_NOT_FOUND,
                    "there is no role %s; have it made with CREATE ROLE ... LOGIN", role);
    if (known == NULL || !db_begin(call->db, DB_WRITE, err))
        return false;
    bool ok =
        db_exec(call->db, "INSERT INTO paidonce.grantees VALUES ($1, $2) ON CONFLICT DO NOTHING",
                DB_ARGS(role, part), err) &&
        db_exec(call->db, "CALL paidonce.grants_renew()", DB_NO_ARGS, err);
    return db_end(call->db, ok, err) &&
           printf("The %s can now run as that role.\n",
                  text_equal(part, "operator") ? "console, with actions," : part) >= 0;
}

const struct command command_grant = {
    .usage = {.name = "grant",
              .operands = "PART ROLE",
              .least = 2,
              .most = 2,
              .summary =
                  "Give a database role the least that the responder or the console needs.\n"
                  "PART is responder (hands in events), console (reads) or operator (also acts).",
              .examples = "paidonce grant responder shop_hooks\npaidonce grant console "
                          "shop_support\npaidonce grant operator shop_owner\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_CONFIG,
    .run = run,
};

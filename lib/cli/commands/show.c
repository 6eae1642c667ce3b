#include "cli/command.h"
#include "report/query.h"
#include "report/spooled.h"
#include "report/story.h"
#include "report/typed.h"

/* What to say besides that nothing has the id. */
static const char *hint(struct invocation *call, const char *id, struct json_object *story) {
    spooled_search(call->config, typed_ids(call->arena, id), story);
    if (json_row(story, "spooled", 0) != NULL)
        return "; a request that mentions it waits in the spool";
    struct json_object *like = json_row(story, "candidates", 0);
    return like ? arena_printf(call->arena, "; did you mean %s %s?", json_member_text(like, "kind"),
                               json_member_text(like, "id"))
                : "";
}

static bool read_story(struct invocation *call, struct json_object *story, struct error *err) {
    const char *id = command_operand(call, 0), *wanted = command_flag(call, "as");
    if (!story_read(call->db, id, wanted, command_flag(call, "before"), story, err))
        return false;
    const char *kind = json_member_text(story, "kind"),
               *refusal = json_member_text(story, "orders_refusal");
    if (wanted == NULL ? kind != NULL : text_equal(kind, wanted))
        return true;
    if (refusal != NULL)
        return FAIL(err, CAUSE_INPUT, "order %s cannot be read: %s", id, refusal);
    struct words ids = typed_ids(call->arena, id);
    return query_into(call->db, "candidates", DB_ARGS(ids.items[ids.count - 1]), story, err) &&
           FAIL(err, CAUSE_NOT_FOUND, "no %s has the id %s%s",
                wanted ? wanted
                       : "order, subscription, payment, payout, event, job, message or account",
                id, hint(call, id, story));
}

static bool run(struct invocation *call, struct error *err) {
    if (!db_begin(call->db, DB_SNAPSHOT, err))
        return false;
    struct json_object *story = memory_must(json_object_new_object());
    bool ok = db_end(call->db, read_story(call, story, err), err);
    if (ok)
        command_print(call, "show", story);
    json_object_put(story);
    return ok;
}

static const struct flag flags[] = {
    {"as", "KIND",
     "order, subscription, payment, payout, event, job, message or account, if ids are shared"},
    {"before", "TIME", "an account's earlier entries"},
    {"json", NULL, "one JSON object"},
    {0},
};

const struct command command_show = {
    .usage = {.name = "show",
              .operands = "ORDER",
              .least = 1,
              .most = 1,
              .summary =
                  "Show an order's deliveries, decisions, money and jobs.\n"
                  "It also takes the id of a payment, payout, event, job, message or account,\n"
                  "and a subscription's id, customer or reference.",
              .flags = flags,
              .examples = "paidonce show A-1001\npaidonce show pi_123 --json\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};

#include "cli/command.h"
#include "report/export.h"
#include "report/story.h"

/* The shop's own row, which the console may not read. Its id is the one that everything is kept
 * under: 7, where 07 was asked for. */
static bool add_order(struct invocation *call, const char **id, struct json_object *story,
                      struct error *err) {
    struct rows *rows = db_query(
        call->db,
        "SELECT id, state, amount, currency FROM paidonce.order_read($1) WHERE id IS NOT NULL",
        DB_ARGS(*id), err);
    if (rows == NULL)
        return false;
    if (rows_count(rows) > 0) {
        *id = arena_text(call->arena, rows_at(rows, 0, 0));
        json_object_object_add(story, "order", export_row_json(rows, 0));
    }
    rows_free(rows);
    return true;
}

static bool read_story(struct invocation *call, struct json_object *story, struct error *err) {
    const char *id = command_operand(call, 0), *wanted = command_flag(call, "as");
    if ((wanted == NULL || text_equal(wanted, "order")) && !add_order(call, &id, story, err))
        return false;
    bool is_order = json_object_object_get(story, "order") != NULL;
    wanted = is_order ? "order" : wanted;
    if (!story_read(call->db, id, wanted, command_flag(call, "before"), story, err))
        return false;
    const char *kind = json_member_text(story, "kind");
    if (wanted == NULL ? kind != NULL : text_equal(kind, wanted))
        return true;
    if (!is_order)
        return FAIL(err, CAUSE_NOT_FOUND, "no %s has the id %s",
                    wanted ? wanted : "order, payment, event, message or account", id);
    static const char *const of_another_kind[] = {"payments", "timeline", "balances", "earlier"};
    for (size_t i = 0; i < COUNT(of_another_kind); i++)
        json_object_object_add(story, of_another_kind[i], json_object_new_array());
    json_add_text(story, "kind", "order");
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    if (!db_begin(call->db, DB_SNAPSHOT, err))
        return false;
    struct json_object *story = memory_must(json_object_new_object());
    bool ok = db_end(call->db, read_story(call, story, err), err);
    if (ok)
        command_report(call, "show", story);
    json_object_put(story);
    return ok;
}

static const struct flag flags[] = {
    {"as", "KIND", "order, payment, event, message or account, where several share the id"},
    {"before", "TIME", "an account's earlier entries"},
    {"json", NULL, "one JSON object"},
    {0},
};

const struct command command_show = {
    .usage = {.name = "show",
              .operands = "ORDER",
              .least = 1,
              .most = 1,
              .summary = "Show an order's deliveries, decisions, money and jobs.\n"
                         "It also takes the id of a payment, an event, a message or an account.",
              .flags = flags,
              .examples = "paidonce show A-1001\npaidonce show pi_123 --json\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};

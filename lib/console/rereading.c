#include "console/rereading.h"

#include "actions/recheck.h"
#include "actions/reprocess.h"

#include <inttypes.h>

/* The console's own file may leave out an api_key that the responder has. With other rules than the
 * responder's, it would book a payment whose amount the API has yet to state. */
static const struct source *source_with_all_rules(struct action action, const char *name,
                                                  struct error *err) {
    const struct source *source = remedy_provider(action, name, err);
    if (source == NULL || !source->lacks_rules)
        return source;
    const char *has_key =
        db_value(action.db, action.arena, "SELECT paidonce.source_is_in_use($1, true)",
                 DB_ARGS(source->name), err);
    if (text_equal(has_key, "t"))
        error_set(
            err, CAUSE_INPUT,
            "--source: this provider's events are read otherwise with an api_key. Add the line "
            "api_key_env = UNUSED to [source %s] in the console's configuration, which needs no "
            "real key",
            source->name);
    return has_key == NULL || text_equal(has_key, "t") ? NULL : source;
}

static void note_event(void *effect, const char *event_id, const char *decision, const char *why) {
    remedy_note(effect, event_id, decision, why);
}

/* An event that today's rules ignore needs nobody any more, which is a change worth logging. */
static bool reprocess_event(struct action action, struct json_object *event,
                            struct reprocessing *run, struct error *err) {
    size_t ignored = run->ignored;
    run->event_id = json_member_text(event, "event_id");
    run->source = source_with_all_rules(action, json_member_text(event, "source"), err);
    return run->source != NULL && action_reprocess(action, run, err) &&
           (run->ignored == ignored || json_member_integer(event, "was_ignored") ||
            action_log(action, "reprocess", run->event_id, "ignored", err));
}

bool rereading_reprocess(struct visit *visit, struct action action, struct json_object *effect,
                         struct error *err) {
    struct reprocessing run = {.tell = note_event, .user = effect};
    struct json_object *event;
    if (!remedy_choose(visit, "chosen_events",
                       DB_ARGS(visit_field(visit, "source"), visit_field(visit, "event"),
                               visit_field(visit, "from"), remedy_most(visit)),
                       effect, err))
        return false;
    for (size_t i = 0; (event = json_row(visit->data, "chosen_events", i)) != NULL; i++)
        if (!reprocess_event(action, event, &run, err))
            return false;
    json_add_text(effect, "outcome",
                  arena_printf(action.arena,
                               "Acted on: %zu. Of no concern to any rule: %zu. Still needing a "
                               "person: %zu.",
                               run.applied, run.ignored, run.stuck));
    return true;
}

struct findings_list {
    struct arena *arena;
    struct json_object *effect;
};

static void note_finding(void *user, const struct recheck_finding *finding) {
    const struct findings_list *list = user;
    remedy_note(list->effect, finding->payment, finding->obstacle ? "not_checked" : "corrected",
                finding->obstacle ? finding->obstacle
                                  : arena_printf(list->arena, "from “%s” to “%s”", finding->was,
                                                 finding->becomes));
}

/* The start of the day in that field, or of a later one, in the books' zone. NULL if it is empty.
 */
static bool read_day(struct visit *visit, const char *name, const char *days_later,
                     const char **start, struct error *err) {
    const char *day = visit_field(visit, name);
    *start = day ? db_value(visit->db, &visit->arena,
                            "SELECT paidonce.utc(($1::date + $2::integer)::timestamptz)",
                            DB_ARGS(day, days_later), err)
                 : NULL;
    return day == NULL || *start != NULL;
}

bool rereading_recheck(struct visit *visit, struct action action, struct json_object *effect,
                       struct error *err) {
    struct findings_list list = {action.arena, effect};
    struct rechecking run = {.source =
                                 source_with_all_rules(action, visit_field(visit, "source"), err),
                             .event_id = visit_field(visit, "event"),
                             .apply = true,
                             .is_within_transaction = true,
                             .tell = note_finding,
                             .user = &list};
    int64_t count;
    if (run.source == NULL || !read_day(visit, "from", "0", &run.from, err) ||
        !read_day(visit, "to", "1", &run.before, err) ||
        !action_recheck_count(action, &run, MOST_AT_ONCE + 1, &count, err))
        return false;
    if (count > MOST_AT_ONCE)
        return FAIL(err, CAUSE_INPUT,
                    "--from: one form takes %d payments at most, so choose fewer days at a time",
                    MOST_AT_ONCE);
    if (!action_recheck(action, &run, err))
        return false;
    json_add_text(effect, "outcome",
                  arena_printf(action.arena,
                               "Payments and other events read: %" PRId64
                               ". Payments corrected: %zu. Not checked: %zu.",
                               count, run.differing, run.unchecked));
    return true;
}

/* Only the poller has the key, so it is the one that asks. */
bool rereading_ask_api(struct visit *visit, struct action action, struct json_object *effect,
                       struct error *err) {
    const struct source *source = remedy_provider(action, visit_field(visit, "source"), err);
    const char *from;
    if (source == NULL || !read_day(visit, "from", "0", &from, err))
        return false;
    if (source->provider.api.lists.count == 0 || source->provider.shop.section != NULL)
        return FAIL(err, CAUSE_INPUT,
                    "--source: its API lists no payments, so compare with an export");
    const char *since =
        db_value(action.db, action.arena,
                 "SELECT to_char(paidonce.reconcile_ask($1, $2), 'FMDD FMMonth YYYY')",
                 DB_ARGS(source->name, from), err);
    if (since == NULL)
        return false;
    if (*since == '\0') {
        json_add_text(effect, "outcome",
                      "The poller is at it already. The overview will show what it finds.");
        return true;
    }
    json_add_text(effect, "outcome",
                  arena_printf(action.arena,
                               "At its next run, the poller asks %s for all since %s. The overview "
                               "will show what it finds.",
                               source->name, since));
    json_add_text(effect, "caution",
                  "A payment that is missing here then counts as if its webhook had come, with no "
                  "further preview.");
    return action_log(action, "reconcile", source->name,
                      arena_printf(action.arena, "by API, since %s", since), err);
}

#include "console/remedies.h"

#include "actions/attention.h"
#include "actions/erase.h"
#include "actions/jobs.h"
#include "actions/record.h"
#include "actions/reverse.h"
#include "console/slip.h"
#include "report/query.h"
#include "report/typed.h"

#include <inttypes.h>

enum { MOST_NOTES = 200 };

struct json_object *remedy_note(struct json_object *effect, const char *id, const char *what,
                                const char *detail) {
    if (json_row(effect, "notes", MOST_NOTES - 1) != NULL) {
        json_add_integer(effect, "notes_left_out",
                         json_member_integer(effect, "notes_left_out") + 1);
        return NULL;
    }
    struct json_object *note = json_add_row(effect, "notes");
    json_add_text(note, "id", id ? id : "");
    json_add_text(note, "what", what);
    json_add_text(note, "detail", detail ? detail : "");
    return note;
}

const struct source *remedy_provider(struct action action, const char *name, struct error *err) {
    const struct source *source = action_provider(action, name, err);
    if (source == NULL && err->cause == CAUSE_USAGE)
        error_set(err, CAUSE_INPUT, "--source: the console's configuration has no [source %s]",
                  name);
    return source;
}

bool remedy_choose(struct visit *visit, const char *query, struct db_args args,
                   struct json_object *effect, struct error *err) {
    if (!query_into(visit->db, query, args, visit->data, err))
        return false;
    if (json_row(visit->data, query, MOST_AT_ONCE - 1) != NULL)
        json_add_text(effect, "caution",
                      arena_printf(&visit->arena,
                                   "One form takes %d at most. Repeat it for the rest.",
                                   MOST_AT_ONCE));
    return true;
}

const char *remedy_most(struct visit *visit) {
    return text_of_integer(&visit->arena, MOST_AT_ONCE);
}

/* The field `order`, as the shop spells it if it has such an order. */
static bool read_order(struct visit *visit, const char **order, struct error *err) {
    *order = visit_field(visit, "order");
    return *order == NULL ||
           (*order =
                db_value(visit->db, &visit->arena, "SELECT paidonce.order_named($1)",
                         DB_ARGS(json_of_words(&visit->arena, typed_ids(&visit->arena, *order))),
                         err)) != NULL;
}

bool remedy_attach(struct visit *visit, struct action action, struct json_object *effect,
                   struct error *err) {
    const struct source *source = action_source(action, visit_field(visit, "source"), err);
    const char *payment = visit_field(visit, "payment"), *order;
    struct attachment attachment;
    if (source == NULL || !read_order(visit, &order, err) ||
        !action_attach(action, source, payment, order, &attachment, err))
        return false;
    json_add_text(effect, "about",
                  arena_printf(action.arena, "Payment %s from %s", payment, source->name));
    json_add_text(effect, "order_id", order);
    json_add_text(effect, attachment.settled ? "outcome" : "caution", attachment.message);
    return true;
}

bool remedy_resolve(struct visit *visit, struct action action, struct json_object *effect,
                    struct error *err) {
    const char *id = visit_field(visit, "item");
    if (id != NULL && !text_to_count(span_of(id), &(int64_t){0}))
        return FAIL(err, CAUSE_INPUT, "This link is damaged.");
    if (!remedy_choose(visit, "chosen_items",
                       DB_ARGS(id, visit_field(visit, "kind"), remedy_most(visit)), effect, err))
        return false;
    struct json_object *item;
    size_t count = 0;
    for (; (item = json_row(visit->data, "chosen_items", count)) != NULL; count++) {
        if (!action_resolve(action, json_member_text(item, "id"), &(bool){false}, err))
            return false;
        remedy_note(effect, json_member_text(item, "subject"), json_member_text(item, "reason"),
                    slip_without_jargon(action.arena, json_member_text(item, "cause")));
        json_add_text(effect, "order_id", id ? json_member_text(item, "order_id") : NULL);
    }
    json_add_text(effect, "outcome",
                  count == 0
                      ? "No such item is open any more."
                      : arena_printf(action.arena,
                                     "Items closed: %zu. No money moves, and no order changes.",
                                     count));
    return true;
}

/* Adds `job_details`: of the one job, or of those in a state. */
static bool choose_jobs(struct visit *visit, struct json_object *effect, struct error *err) {
    const char *ids = visit_field(visit, "job");
    struct json_object *job;
    if (ids == NULL) {
        if (!remedy_choose(visit, "chosen_jobs",
                           DB_ARGS(visit_field(visit, "state"), visit_field(visit, "topic"),
                                   visit_field(visit, "before"), remedy_most(visit)),
                           effect, err))
            return false;
        ids = "";
        for (size_t i = 0; (job = json_row(visit->data, "chosen_jobs", i)) != NULL; i++)
            ids = arena_printf(&visit->arena, "%s %s", ids, json_member_text(job, "id"));
    }
    return query_into(visit->db, "job_details", DB_ARGS(ids), visit->data, err);
}

/* Of many, those are left out that the list has no such button for, and no order is shipped whose
 * money has gone. */
static bool change_job(struct action action, struct json_object *job, bool retries, bool is_alone,
                       int64_t *count, struct error *err) {
    const char *id = json_member_text(job, "job_id");
    *count = 0;
    if (!is_alone && (!json_member_integer(job, retries ? "can_retry" : "can_cancel") ||
                      (retries && json_member_integer(job, "is_unpaid"))))
        return true;
    return retries ? action_retry(action, id, count, err)
                   : action_cancel(action, (struct job_choice){.job = id}, count, err);
}

static void note_job(struct arena *arena, struct json_object *job, const char *what,
                     struct json_object *effect) {
    const char *order = json_member_text(job, "order_id");
    remedy_note(
        effect, json_member_text(job, "topic"), what,
        arena_printf(arena, "%s%s%s", order ? "for order " : "",
                     order ? order : json_member_text(job, "job_id"),
                     json_member_integer(job, "is_unpaid") ? ", whose money has gone back" : ""));
}

static bool change_jobs(struct visit *visit, struct action action, bool retries,
                        struct json_object *effect, struct error *err) {
    bool is_alone = visit_field(visit, "job") != NULL;
    struct json_object *job;
    int64_t total = 0, count;
    if (!choose_jobs(visit, effect, err))
        return false;
    for (size_t i = 0; (job = json_row(visit->data, "job_details", i)) != NULL; i++) {
        if (!change_job(action, job, retries, is_alone, &count, err))
            return false;
        total += count;
        note_job(action.arena, job,
                 count == 0 ? "left_alone"
                 : retries  ? "due"
                            : "cancelled",
                 effect);
        json_add_text(effect, "order_id", is_alone ? json_member_text(job, "order_id") : NULL);
        if (retries && count > 0 && json_member_integer(job, "is_unpaid"))
            json_add_text(effect, "caution",
                          "This order's money has gone back, and this ships it all the same.");
    }
    json_add_text(
        effect, "outcome",
        arena_printf(action.arena, "Jobs %s: %" PRId64 ".",
                     retries ? "due again, with all their attempts" : "cancelled for good", total));
    return true;
}

bool remedy_retry(struct visit *visit, struct action action, struct json_object *effect,
                  struct error *err) {
    return change_jobs(visit, action, true, effect, err);
}

bool remedy_cancel(struct visit *visit, struct action action, struct json_object *effect,
                   struct error *err) {
    return change_jobs(visit, action, false, effect, err);
}

bool remedy_reverse(struct visit *visit, struct action action, struct json_object *effect,
                    struct error *err) {
    const char *entry = visit_field(visit, "entry");
    json_add_text(effect, "outcome", arena_printf(action.arena, "Entry %s is reversed.", entry));
    return action_reverse(action, entry, &(const char *){NULL}, err);
}

bool remedy_erase(struct visit *visit, struct action action, struct json_object *effect,
                  struct error *err) {
    const char *kind = visit_field(visit, "kind"), *id = visit_field(visit, "id");
    if (!words_contain((struct words){(const char **)erase_kinds, ERASE_KINDS}, kind))
        return FAIL(err, CAUSE_INPUT, "This link is damaged.");
    const char *summary = action_erase(action, kind, id, err);
    if (summary == NULL)
        return false;
    json_add_text(effect, "about", arena_printf(action.arena, "The %s %s", kind, id));
    json_add_text(effect, "outcome", arena_printf(action.arena, "Erased %s.", summary));
    json_add_text(effect, "caution", "Erasing cannot be undone.");
    return true;
}

bool remedy_record(struct visit *visit, struct action action, struct json_object *effect,
                   struct error *err) {
    static const enum field asked[] = {FIELD_PAYMENT, FIELD_ACCOUNT, FIELD_ID, FIELD_AMOUNT,
                                       FIELD_CURRENCY};
    struct entry entry = {
        .fact = visit_field(visit, "fact"), .at = visit_field(visit, "at"), .is_typed = true};
    for (size_t i = 0; i < COUNT(asked); i++)
        entry.fields[asked[i]] = visit_field(visit, field_kinds[asked[i]].name);
    const struct source *source = action_source(action, visit_field(visit, "source"), err);
    struct recorded recorded;
    if (source == NULL || !read_order(visit, &entry.fields[FIELD_ORDER], err) ||
        !action_record(action, source, &entry, &recorded, err))
        return false;
    bool is_known =
        text_equal(recorded.decision, "duplicate") || text_equal(recorded.decision, "no_change");
    json_add_text(effect, "outcome",
                  is_known ? "The ledger has this money already, so nothing more is booked."
                           : NULL);
    return true;
}

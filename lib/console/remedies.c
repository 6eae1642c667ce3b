#include "console/remedies.h"

#include "actions/attention.h"
#include "actions/jobs.h"
#include "actions/record.h"
#include "actions/reprocess.h"
#include "base/encoding.h"
#include "reconcile/export_file.h"
#include "report/query.h"

#include <inttypes.h>

enum { MOST_NOTES = 200 };

static const char *required(struct visit *visit, const char *name, struct error *err) {
    const char *value = visit_field(visit, name);
    if (value == NULL)
        error_set(err, CAUSE_INPUT, "Name the %s.", name);
    return value;
}

static const struct source *chosen_source(struct visit *visit, struct action action,
                                          struct error *err) {
    const char *name = required(visit, "source", err);
    return name ? action_source(action, name, err) : NULL;
}

static const struct source *chosen_provider(struct visit *visit, struct action action,
                                            struct error *err) {
    const char *name = required(visit, "source", err);
    const struct source *source = name ? action_provider(action, name, err) : NULL;
    if (name != NULL && source == NULL && err->cause == CAUSE_USAGE)
        error_set(err, CAUSE_INPUT, "The console's configuration has no [source %s].", name);
    return source;
}

static void add_note(struct json_object *effect, const char *id, const char *what,
                     const char *detail) {
    if (json_row(effect, "notes", MOST_NOTES - 1) != NULL) {
        json_add_integer(effect, "notes_left_out",
                         json_member_integer(effect, "notes_left_out") + 1);
        return;
    }
    struct json_object *note = json_add_row(effect, "notes");
    json_add_text(note, "id", id ? id : "");
    json_add_text(note, "what", what);
    json_add_text(note, "detail", detail ? detail : "");
}

static bool attach(struct visit *visit, struct action action, struct json_object *effect,
                   struct error *err) {
    const struct source *source = chosen_source(visit, action, err);
    const char *payment = source ? required(visit, "payment", err) : NULL;
    const char *order = payment ? required(visit, "order", err) : NULL;
    struct attachment attachment;
    if (order == NULL || !action_attach(action, source, payment, order, &attachment, err))
        return false;
    json_add_text(effect, "about",
                  arena_printf(action.arena, "Payment %s from %s", payment, source->name));
    json_add_text(effect, "order_id", order);
    json_add_text(effect, "outcome", attachment.message);
    return true;
}

static bool resolve(struct visit *visit, struct action action, struct json_object *effect,
                    struct error *err) {
    const char *id = required(visit, "item", err);
    bool closed;
    if (id == NULL ||
        (text_to_count(span_of(id), &(int64_t){0}) &&
         !query_merge_into(action.db, "item", DB_ARGS(id), effect, err)) ||
        !action_resolve(action, id, &closed, err))
        return false;
    json_add_text(effect, "outcome",
                  closed ? "The item is closed. No money moves, and no order changes."
                         : "The item was closed already.");
    return true;
}

static const char *chosen_job(struct visit *visit, struct json_object *effect, struct error *err) {
    const char *job = required(visit, "job", err);
    return job && query_merge_into(visit->db, "job", DB_ARGS(job), effect, err) ? job : NULL;
}

static bool retry(struct visit *visit, struct action action, struct json_object *effect,
                  struct error *err) {
    const char *job = chosen_job(visit, effect, err);
    json_add_text(effect, "outcome",
                  "The job is due, with all its attempts. The poller's next run starts it.");
    return job != NULL && action_retry(action, job, &(int64_t){0}, err);
}

static bool cancel(struct visit *visit, struct action action, struct json_object *effect,
                   struct error *err) {
    struct job_choice choice = {.job = chosen_job(visit, effect, err)};
    int64_t count;
    if (choice.job == NULL || !action_cancel(action, choice, &count, err))
        return false;
    json_add_text(effect, "outcome",
                  count > 0 ? "The job is cancelled for good. No further handler gets it."
                            : "The job was cancelled already.");
    return true;
}

static bool record(struct visit *visit, struct action action, struct json_object *effect,
                   struct error *err) {
    struct entry entry = {.fact = required(visit, "fact", err), .at = visit_field(visit, "at")};
    for (int field = 0; field < FIELD_COUNT; field++)
        entry.fields[field] = visit_field(visit, field_kinds[field].name);
    const struct source *source = entry.fact ? chosen_source(visit, action, err) : NULL;
    struct recorded recorded;
    if (!visit_day(visit, "at", &(int64_t){0}, err) || source == NULL ||
        !action_record_within(action, source, &entry, &recorded, err))
        return false;
    const char *meaning = db_value(action.db, action.arena, "SELECT paidonce.decision_meaning($1)",
                                   DB_ARGS(recorded.decision), err);
    if (meaning == NULL)
        return false;
    json_add_text(effect, "outcome", arena_printf(action.arena, "The entry: %s.", meaning));
    return true;
}

static void note_event(void *effect, const char *event_id, const char *decision, const char *why) {
    add_note(effect, event_id, decision, why);
}

/* Only one event and its batch: a whole source would hold too many locks in one transaction. */
static bool reprocess(struct visit *visit, struct action action, struct json_object *effect,
                      struct error *err) {
    struct reprocessing run = {
        .source = chosen_provider(visit, action, err), .tell = note_event, .user = effect};
    if (run.source == NULL || (run.event_id = required(visit, "event", err)) == NULL ||
        !action_reprocess(action, &run, err))
        return false;
    json_add_text(effect, "outcome",
                  arena_printf(action.arena,
                               "Applied: %zu; still ignored: %zu; still needing a person: %zu.",
                               run.applied, run.ignored, run.stuck));
    return true;
}

/* The page that asks for confirmation carries the file back, so that none is kept on the server. */
static bool uploaded(struct visit *visit, struct span *bytes, struct error *err) {
    struct arena *arena = &visit->arena;
    *bytes = visit_bytes(visit, "file");
    if (bytes->size == 0 && !base64_decode(arena, visit_bytes(visit, "file_base64").data, bytes))
        return FAIL(err, CAUSE_INPUT, "Choose a file that is not empty.");
    if (bytes->size > UPLOAD_BYTES)
        return FAIL(err, CAUSE_TOO_LARGE,
                    "The file is larger than %d MiB. Export a shorter period.", UPLOAD_BYTES >> 20);
    return true;
}

static const char *export_option(void *visit, const char *name) {
    return visit_field(visit, name);
}

static void note_difference(void *effect, const struct difference *difference) {
    add_note(effect, difference->id, difference->kind, difference->detail);
}

static bool compare_upload(struct visit *visit, struct action action, struct reconciliation *run,
                           struct error *err) {
    struct export_file file = {.name = "the file", .option = export_option, .user = visit};
    run->config = visit->config;
    run->db = visit->db;
    run->is_history = visit_field(visit, "history") != NULL;
    run->source = chosen_provider(visit, action, err);
    if (run->source == NULL || !uploaded(visit, &file.bytes, err) ||
        !export_file_reconcile(run, &visit->arena, file, err))
        return false;
    json_add_text(visit->data, "file_base64", base64_encode(&visit->arena, file.bytes));
    return true;
}

static bool reconcile_dry(struct visit *visit, struct action action, struct json_object *effect,
                          struct error *err) {
    struct reconciliation run = {.tell = note_difference, .user = effect};
    if (!compare_upload(visit, action, &run, err))
        return false;
    const char *counts = arena_printf(action.arena, "Compared: %" PRId64 ". Differences: %" PRId64,
                                      run.compared, run.found);
    const char *sequel = run.is_history ? "as the past, with no job and no change to an order"
                                        : "and each order that it covers is fulfilled";
    json_add_text(
        effect, "outcome",
        arena_printf(
            action.arena,
            "%s. What is missing here is booked, %s. Other differences are yours to look into.%s%s",
            counts, sequel, run.remark ? " " : "", run.remark ? run.remark : ""));
    return action_log(action, "reconcile", run.source->name, counts, err);
}

static bool reconcile_apply(struct visit *visit, struct action action, struct json_object *effect,
                            struct error *err) {
    struct reconciliation run = {.apply = true};
    if (!compare_upload(visit, action, &run, err))
        return false;
    json_add_text(effect, "outcome",
                  arena_printf(action.arena,
                               "Compared: %" PRId64 ". Differences: %" PRId64
                               ". Booked now: %" PRId64 ".",
                               run.compared, run.found, run.booked));
    return true;
}

const struct remedy *remedies_find(const char *name) {
    static const struct remedy remedies[] = {
        {"attach", "Attach a payment", .run = attach},
        {"resolve", "Resolve an item", .run = resolve},
        {"retry", "Retry a job", .run = retry},
        {"cancel", "Cancel a job", .run = cancel},
        {"reprocess", "Reprocess an event", .run = reprocess},
        {"record", "Record money", "record", .run = record},
        {"reconcile", "Reconcile", "reconcile", reconcile_dry, reconcile_apply},
    };
    for (size_t i = 0; i < COUNT(remedies); i++)
        if (text_equal(remedies[i].name, name))
            return &remedies[i];
    return NULL;
}

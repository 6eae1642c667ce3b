#include "console/upload.h"

#include "base/encoding.h"
#include "base/timestamp.h"
#include "console/slip.h"
#include "reconcile/export_file.h"
#include "report/query.h"
#include "store/balance_lines.h"

#include <inttypes.h>

/* None, if no file was sent. */
static struct span uploaded(struct visit *visit) {
    struct span bytes = visit_bytes(visit, "file");
    return bytes.size > 0 ||
                   base64_decode(&visit->arena, visit_bytes(visit, "file_base64").data, &bytes)
               ? bytes
               : span_of("");
}

void upload_carry(struct visit *visit) {
    struct span bytes = uploaded(visit);
    if (bytes.size > 0 && bytes.size <= UPLOAD_BYTES)
        json_add_text(visit->data, "file_base64", base64_encode(&visit->arena, bytes));
}

static const char *export_option(void *visit, const char *name) {
    if (text_equal(name, "skip-orders"))
        return visit_field(visit, "orders") ? NULL : "yes";
    return visit_field(visit, name);
}

/* The start of the day in that field, or of a later one; NULL if the field is empty. */
static const char *bound(struct visit *visit, const char *name, int64_t later_s) {
    int64_t unix_s;
    return visit_day(visit, name, &unix_s, &(struct error){0}) && unix_s != 0
               ? timestamp_format(unix_s + later_s, arena_alloc(&visit->arena, TIMESTAMP_SIZE))
               : NULL;
}

static bool reconcile(struct visit *visit, struct action action, struct reconciliation *run,
                      struct error *err) {
    struct export_file file = {"the file", uploaded(visit), export_option, visit};
    if (file.bytes.size == 0)
        return FAIL(err, CAUSE_INPUT, "--file: choose a file that is not empty");
    if (file.bytes.size > UPLOAD_BYTES)
        return FAIL(err, CAUSE_TOO_LARGE, "--file: it is over %d MiB; export a shorter period",
                    UPLOAD_BYTES >> 20);
    run->config = visit->config;
    run->db = visit->db;
    run->apply = true;
    run->is_history = visit_field(visit, "history") != NULL;
    run->from = bound(visit, "from", 0);
    run->to = bound(visit, "to", DAY_S);
    run->source = remedy_provider(action, visit_field(visit, "source"), err);
    return run->source != NULL && export_file_reconcile(run, &visit->arena, file, err);
}

struct trial {
    struct visit *visit;
    const struct reconciliation *run;
    struct json_object *effect;
    struct json_object *news; /* for each chunk of lines, what the query balance_news gave */
    int64_t put_off;          /* differences that are left to upload_finish */
};

/* What was here before says nothing once the row is booked. */
static void note_difference(void *user, const struct difference *difference) {
    struct trial *trial = user;
    bool is_put_off = trial->run->events > MOST_AT_ONCE && reconciliation_mends(difference->kind);
    bool is_booked = difference->decision != NULL || is_put_off;
    const char *detail = difference->detail, *ours = is_booked ? strstr(detail, "; here: ") : NULL;
    trial->put_off += is_put_off;
    struct json_object *note = remedy_note(
        trial->effect, difference->id, difference->kind,
        ours ? arena_copy(&trial->visit->arena, detail, (size_t)(ours - detail)) : detail);
    if (note != NULL)
        json_add_boolean(note, "is_booked", is_booked);
}

static bool note_lines(const struct reconciliation *run, struct balance_lines lines,
                       struct error *err) {
    struct trial *trial = run->user;
    struct arena arena = {0};
    struct json_object *chunk = memory_must(json_object_new_object());
    json_append(trial->news, chunk);
    bool ok = query_into(
        run->db, "balance_news",
        DB_ARGS(run->source->scope, json_finish(&arena, balance_lines_json(lines, 0))), chunk, err);
    arena_free(&arena);
    return ok;
}

static void describe(struct arena *arena, const struct reconciliation *run, int64_t put_off,
                     struct json_object *effect) {
    struct error remark;
    if (run->remark != NULL) {
        error_set(&remark, CAUSE_NONE, "%s", run->remark);
        json_add_text(effect, "caution", slip_of(arena, forms_find("reconcile"), &remark).message);
    }
    json_add_integer(effect, "put_off", put_off);
    json_add_text(effect, "outcome",
                  arena_printf(arena,
                               "Payments compared: %" PRId64 ". Differences booked: %" PRId64
                               ". Left for you to look into: %" PRId64 ".",
                               run->compared, run->booked + put_off,
                               run->found - run->booked - put_off));
}

bool upload_try(struct visit *visit, struct action action, struct json_object *effect,
                struct error *err) {
    struct trial trial = {visit, NULL, effect, memory_must(json_object_new_array()), 0};
    struct reconciliation run = {.most_events = MOST_AT_ONCE,
                                 .tell = note_difference,
                                 .before_lines = note_lines,
                                 .user = &trial};
    trial.run = &run;
    bool ok = reconcile(visit, action, &run, err);
    const char *news = json_finish(action.arena, trial.news);
    if (!ok || !query_into(visit->db, "new_balance", DB_ARGS(run.source->scope, news), effect, err))
        return false;
    upload_carry(visit);
    describe(action.arena, &run, trial.put_off, effect);
    json_add_boolean(effect, "is_unfinished", run.events > MOST_AT_ONCE || run.skipped_lines);
    return action_log(action, "reconcile", run.source->name, json_member_text(effect, "outcome"),
                      err);
}

bool upload_finish(struct visit *visit, struct action action, struct json_object *effect,
                   struct error *err) {
    return !json_member_integer(effect, "is_unfinished") ||
           reconcile(visit, action, &(struct reconciliation){0}, err) ||
           FAIL(err, CAUSE_DB_REFUSED,
                "booking broke off, and is incomplete. Send the file again: nothing is booked "
                "twice");
}

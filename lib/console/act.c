#include "console/act.h"

#include "base/encoding.h"
#include "console/inputs.h"
#include "console/slip.h"
#include "console/token.h"
#include "report/period.h"
#include "report/query.h"

/* The order that all the new entries are of, or NULL. */
static const char *sole_order(struct json_object *effect) {
    const char *order = json_member_text(json_row(effect, "new_entries", 0), "order_id");
    struct json_object *entry;
    for (size_t i = 1; (entry = json_row(effect, "new_entries", i)) != NULL; i++)
        if (!text_equal(json_member_text(entry, "order_id"), order))
            return NULL;
    return order;
}

/* Runs the remedy, and adds what it booked and logged, which jobs and items it made, and how its
 * order then stands. */
static bool try_out(struct visit *visit, const struct form *form, struct action action,
                    struct json_object *effect, struct error *err) {
    struct db *db = visit->db;
    const char *zone = period_enter_zone(db, action.arena, visit->config->books.zone, err);
    const char *last_job =
        zone ? db_value(db, action.arena, "SELECT coalesce(max(seq), 0) FROM paidonce.outbox_jobs",
                        DB_NO_ARGS, err)
             : NULL;
    if (last_job == NULL || !form->run(visit, action, effect, err) ||
        !query_into(db, "new_entries", DB_NO_ARGS, effect, err) ||
        !query_into(db, "new_jobs", DB_ARGS(last_job), effect, err) ||
        !query_into(db, "new_items", DB_NO_ARGS, effect, err) ||
        !query_merge_into(db, "new_actions", DB_NO_ARGS, effect, err))
        return false;
    struct json_object *item;
    for (size_t i = 0; (item = json_row(effect, "new_items", i)) != NULL; i++)
        json_add_text(item, "cause",
                      slip_without_jargon(action.arena, json_member_text(item, "cause")));
    json_add_text(effect, "books_zone", zone);
    json_add_boolean(effect, "is_idle",
                     !json_member_integer(effect, "is_logged") &&
                         !json_row(effect, "new_items", 0));
    json_add_text(effect, "order_id", sole_order(effect));
    const char *order = json_member_text(effect, "order_id");
    return order == NULL || query_one_into(db, "order_status", DB_ARGS(order), effect, err);
}

/* All that the user confirms: the fields, the file and the effect. */
static const char *digest_of(struct visit *visit, struct json_object *effect) {
    const char *file = json_member_text(visit->data, "file_base64");
    return arena_printf(&visit->arena, "%s %s",
                        sha256_hex(&visit->arena, span_of(file ? file : "")),
                        json_finish(&visit->arena, json_object_get(effect)));
}

/* Within the transaction, which is to commit if `*confirmed`. */
static bool answer(struct visit *visit, const struct form *form, struct action action,
                   struct json_object *effect, bool *confirmed, struct error *err) {
    const char *token = visit_field(visit, "token"), *seal = visit_field(visit, "seal");
    struct signer signer;
    if (!signer_open(visit, &signer, err))
        return false;
    const char *next_token = signer.key ? token_issue(signer) : NULL;
    json_object_object_del(visit->data, "token");
    json_add_text(visit->data, "token", next_token);
    if (signer.key == NULL || !token_holds(signer, token))
        return FAIL(err, CAUSE_BAD_SIGNATURE,
                    "This form is over a day old, or is not one that this console gave you. "
                    "Nothing was done. Look it over, and send it again.");
    if (seal != NULL) {
        const char *is_first = db_value(visit->db, action.arena, "SELECT paidonce.form_spend($1)",
                                        DB_ARGS(token), err);
        if (!text_equal(is_first, "t")) {
            json_add_boolean(visit->data, "repeated", true);
            return is_first != NULL;
        }
    }
    if (!inputs_read(visit, form, effect, err))
        return false;
    action.reason = visit_field(visit, "reason");
    if (!try_out(visit, form, action, effect, err))
        return false;

    const char *shown = digest_of(visit, effect);
    *confirmed = token_seal_holds(signer, token, shown, seal);
    json_add_boolean(visit->data, "done", *confirmed);
    json_add_boolean(visit->data, "asking", !*confirmed);
    json_add_boolean(visit->data, "changed", !*confirmed && seal != NULL);
    json_add_text(visit->data, "seal", token_seal(signer, next_token, shown));
    return true;
}

bool act_on_form(struct visit *visit, const struct form *form, struct error *err) {
    struct action action = {visit->config, visit->db, &visit->arena, visit->user, NULL};
    struct json_object *effect = memory_must(json_object_new_object());
    json_add(visit->data, "effect", effect);
    json_add_text(visit->data, "action", form->name);
    json_add_text(visit->data, "title", form->title);
    json_add_boolean(visit->data, "in_steps", form->finish != NULL);
    if (!db_begin(visit->db, DB_WRITE, err))
        return false;
    bool confirmed = false;
    bool ok = answer(visit, form, action, effect, &confirmed, err);
    if (!db_end(visit->db, confirmed, err))
        return ok && !confirmed;
    return form->finish == NULL || form->finish(visit, action, effect, err);
}

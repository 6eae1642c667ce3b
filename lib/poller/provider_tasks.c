#include "base/clock.h"
#include "poller/fault_log.h"
#include "poller/task.h"
#include "provider_api/import.h"
#include "provider_api/lists.h"

/* Other items go when their cause does. A thin event's is closed, so that a resend leaves it so. */
static bool look_up(const struct task_context *context, const struct rows *item,
                    struct error *err) {
    const struct source *source = config_source(context->config, rows_text(item, 0, "source"));
    struct api_import import = {.client = {context->config, context->db, source}, .mode = API_BOOK};
    const char *reason = rows_text(item, 0, "reason"), *object = rows_text(item, 0, "object");
    object = object ? object : "";
    struct arena arena = {0};
    const char *owner = db_value(context->db, &arena, "SELECT paidonce.lookup_owner($1)",
                                 DB_ARGS(rows_text(item, 0, "id")), err);
    import.client.owner = text_equal(owner, "") ? NULL : owner;
    bool is_thin = text_equal(reason, "lookup");
    bool ok = owner != NULL &&
              (!is_thin || api_has_lookup(&source->provider.api, reason, object) ||
               FAIL(err, CAUSE_INPUT,
                    "a thin event names a kind of object that is not looked up; see `paidonce "
                    "attention`")) &&
              api_look_up(&import, reason, object, err) &&
              (!is_thin ||
               db_exec(context->db,
                       "UPDATE paidonce.attention_items SET resolved_at = now() WHERE id = $1",
                       DB_ARGS(rows_text(item, 0, "id")), err));
    arena_free(&arena);
    return ok;
}

bool task_look_up(const struct task_context *context, struct error *err) {
    struct arena arena = {0};
    struct words names = {0};
    for (size_t i = 0; i < context->config->sources.count; i++) {
        const struct source *source = &context->config->sources.items[i];
        if (api_is_usable(source) && source->provider.api.lookups.count > 0)
            *ARENA_PUSH(&arena, names) = source->name;
    }
    bool ok = true, more = names.count > 0;
    const char *sources = json_of_words(&arena, names);
    while (ok && more && clock_ms() < context->deadline_ms) {
        struct rows *item =
            db_query(context->db, "SELECT * FROM paidonce.lookup_claim($1)", DB_ARGS(sources), err);
        more = item != NULL && rows_count(item) > 0;
        /* An API that is out of reach is so for the next item too. */
        ok = item != NULL && (!more || look_up(context, item, err) ||
                              (err->cause != CAUSE_NETWORK && task_carry_on(err)));
        rows_free(item);
    }
    arena_free(&arena);
    return ok;
}

bool task_reconcile(const struct task_context *context, struct error *err) {
    for (size_t i = 0; i < context->config->sources.count; i++) {
        struct reconciliation run = {context->config, context->db,
                                     &context->config->sources.items[i], .apply = true};
        bool has_gap = false;
        if (api_is_usable(run.source) && run.source->provider.api.lists.count > 0 &&
            !api_lists_reconcile_if_due(&run, context->deadline_ms, &has_gap, err) &&
            !task_carry_on(err))
            return false;
        if (has_gap) {
            error_set(err, CAUSE_INPUT,
                      "source %s: the API no longer reaches back to the last reconciliation; cover "
                      "the gap with `paidonce reconcile --csv`",
                      run.source->name);
            fault_log_hourly(err);
        }
    }
    return true;
}

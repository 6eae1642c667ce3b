/* migrations/functions/watchdog/ does the comparing. This drives it, and asks the shop's API about
 * an order before a person is asked, since one of its webhooks may have been lost. */
#include "base/clock.h"
#include "base/timestamp.h"
#include "poller/task.h"
#include "provider_api/import.h"

struct pass {
    const struct task_context *context;
    struct reconciliation run;
    struct api_import import;
    bool can_ask; /* there is an API, and it has not failed in this pass */
};

/* One payment per transaction, as everywhere that a payment and its order are locked. */
static bool grant_claims(const struct task_context *context, struct error *err) {
    struct rows *claims =
        db_query(context->db, "SELECT * FROM paidonce.watch_claims()", DB_NO_ARGS, err);
    bool ok = claims != NULL;
    for (int i = 0; ok && i < rows_count(claims) && clock_ms() < context->deadline_ms; i++)
        ok = db_exec(context->db, "SELECT paidonce.watch_claim($1, $2, $3)",
                     DB_ARGS(rows_text(claims, i, "scope"), rows_text(claims, i, "payment_id"),
                             rows_text(claims, i, "order_id")),
                     err);
    rows_free(claims);
    return ok;
}

static bool catch_up(const struct task_context *context, struct error *err) {
    struct arena arena = {0};
    const char *more = "t";
    while (text_equal(more, "t") && clock_ms() < context->deadline_ms)
        more = db_value(context->db, &arena, "SELECT paidonce.watch_catch_up()", DB_NO_ARGS, err);
    arena_free(&arena);
    return more != NULL;
}

/* Takes the orders that have changed since then, from the first of the provider file's lists. */
static bool read_changed(struct pass *pass, int64_t since, struct error *err) {
    struct api_requests lists = pass->run.source->provider.api.lists;
    struct api_pager pager = {.request = lists.items, .since = since, .until = clock_unix() + 1};
    bool ok = true;
    while (ok && lists.count > 0 && !pager.finished)
        ok = api_import_page(&pass->import, &pager, err);
    api_pager_free(&pager);
    return ok;
}

/* An order that the shop has never reported has only its number, which the API cannot be asked for.
 * It was made at most a day before it was paid. */
static bool find_unknown(struct pass *pass, const struct rows *overdue, struct error *err) {
    int64_t earliest = INT64_MAX;
    for (int i = 0; i < rows_count(overdue); i++) {
        int64_t paid_at = rows_integer(overdue, i, "unknown_since_unix");
        earliest = paid_at > 0 && paid_at < earliest ? paid_at : earliest;
    }
    return earliest == INT64_MAX || read_changed(pass, earliest - DAY_S, err);
}

/* Without a key the number is tried, which in most shops is the same. A wrong api_url gives 404
 * too, so that counts as a deletion only if the list answers. */
static bool read_again(struct pass *pass, const char *order, const char *key, struct error *err) {
    if (api_look_up(&pass->import, SHOP_LOOKUP, key ? key : order, err))
        return true;
    if (err->cause != CAUSE_NOT_FOUND)
        return false;
    return key == NULL || (read_changed(pass, clock_unix(), err) &&
                           db_exec(pass->context->db, "SELECT paidonce.watch_delete($1, now())",
                                   DB_ARGS(key), err));
}

/* An API that fails holds nothing back: the orders are flagged as they were last reported. */
static bool give_up_asking(struct pass *pass, struct error *err) {
    pass->can_ask = false;
    return task_carry_on(err);
}

static bool flag_overdue(const struct task_context *context, struct error *err) {
    const struct source *shop = config_shop(context->config);
    struct pass pass = {
        .context = context,
        .run = {context->config, context->db, shop, .apply = true},
        .import = {.client = {context->config, context->db, shop, .tries_once = true},
                   .mode = API_BOOK,
                   .reconciliation = &pass.run},
        .can_ask = shop != NULL && api_is_usable(shop)};
    struct rows *overdue =
        db_query(context->db, "SELECT * FROM paidonce.watch_overdue()", DB_NO_ARGS, err);
    bool ok = overdue != NULL &&
              (!pass.can_ask || find_unknown(&pass, overdue, err) || give_up_asking(&pass, err));
    /* One order at least, so that a slow API cannot take up every pass. */
    for (int i = 0; ok && i < rows_count(overdue) && (i == 0 || clock_ms() < context->deadline_ms);
         i++) {
        const char *order = rows_text(overdue, i, "order_id");
        ok = (!pass.can_ask || read_again(&pass, order, rows_text(overdue, i, "shop_key"), err) ||
              give_up_asking(&pass, err)) &&
             db_exec(context->db, "SELECT paidonce.watch_flag($1)", DB_ARGS(order), err);
    }
    rows_free(overdue);
    return ok;
}

bool task_watch(const struct task_context *context, struct error *err) {
    return (db_exec(context->db, "SELECT paidonce.watch_sweep()", DB_NO_ARGS, err) ||
            task_carry_on(err)) &&
           (grant_claims(context, err) || task_carry_on(err)) && catch_up(context, err) &&
           db_exec(context->db, "SELECT paidonce.watch_silence()", DB_NO_ARGS, err) &&
           flag_overdue(context, err);
}

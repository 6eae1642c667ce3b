#include "intake/chores.h"

#include "base/clock.h"
#include "intake/intake.h"
#include "spool/spool.h"
#include "store/mapping.h"

#include <sys/utsname.h>

bool chore_heartbeat(const struct chore_context *context, struct error *err) {
    struct utsname host = {0};
    uname(&host);
    struct arena arena = {0};
    bool ok = db_exec(context->db, "CALL paidonce.configure($1)",
                      DB_ARGS(mapping_of_settings(&arena, context->config)), err) &&
              db_exec(context->db,
                      "INSERT INTO paidonce.heartbeats (host, beat_at) VALUES ($1, now())"
                      " ON CONFLICT (host) DO UPDATE SET beat_at = now()",
                      DB_ARGS(host.nodename), err);
    arena_free(&arena);
    return ok;
}

bool chore_carry_on(const struct chore_context *context, const struct error *err) {
    if (error_is_outage(err))
        return false;
    context->complain(err);
    return true;
}

bool chore_drain_spool(const struct chore_context *context, struct error *err) {
    struct arena listing = {0}, arena = {0};
    struct intake intake = {context->config, context->db, &arena};
    struct spool_files files;
    bool ok = spool_list(&context->config->spool, &listing, &files, err);
    for (size_t i = 0; ok && i < files.count && clock_ms() < context->deadline_ms; i++) {
        ok = intake_drain(intake, files.items[i].path, err) || chore_carry_on(context, err);
        arena_free(&arena);
    }
    arena_free(&listing);
    spool_tidy(&context->config->spool);
    return ok;
}

bool chore_match_payments(const struct chore_context *context, struct error *err) {
    struct rows *found = db_query(
        context->db,
        "SELECT scope, payment_id FROM paidonce.payments"
        " WHERE order_id IS NULL AND reference IS NOT NULL AND account IS NULL"
        "  AND CASE WHEN waiting_since > now() - (SELECT wait_for FROM paidonce.installation)"
        "           THEN paidonce.payment_can_match(reference) END"
        " ORDER BY waiting_since",
        DB_NO_ARGS, err);
    bool ok = found != NULL;
    for (int i = 0; ok && i < rows_count(found) && clock_ms() < context->deadline_ms; i++)
        ok = db_exec(context->db, "SELECT paidonce.payment_match($1, $2)",
                     DB_ARGS(rows_at(found, i, 0), rows_at(found, i, 1)), err) ||
             chore_carry_on(context, err);
    rows_free(found);
    return ok;
}

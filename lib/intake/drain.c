#include "intake/drain.h"

#include "spool/rejection_counts.h"
#include "store/sources.h"

#include <string.h>

enum { NEIGHBOUR_TIMEOUT_MS = 2000 };

/* The last answer about another configuration, so that it is not asked for each of its files. */
static struct {
    uint64_t writer_hash;
    bool is_ours;
} remembered;

/* Whether the configuration that wrote the file leads to the very schema that ours does. It may
 * have another role, or go through a pooler. If it cannot be read, the names decide. */
static bool ask_writer(struct intake intake, const struct spooled *request, bool *is_ours,
                       struct error *err) {
    static const char sql[] = "SELECT paidonce.schema_identity()";
    struct config *config;
    struct db *db = db_open_configured(request->config, CONFIG_WITHOUT_SECRETS, &config, NULL, err);
    if (db == NULL) {
        *is_ours = text_equal(request->tag, intake.config->spool.tag);
        return true;
    }
    db_set_timeout(db, NEIGHBOUR_TIMEOUT_MS);
    const char *theirs = db_value(db, intake.arena, sql, DB_NO_ARGS, &(struct error){0});
    const char *ours = db_value(intake.db, intake.arena, sql, DB_NO_ARGS, err);
    db_close(db);
    config_free(config);
    *is_ours = text_equal(theirs, ours);
    return ours != NULL;
}

/* A configuration keeps its files when its database moves, but not when its mode changes. */
static bool find_owner(struct intake intake, const struct spooled *request, bool *is_ours,
                       struct error *err) {
    const char *tag = intake.config->spool.tag;
    *is_ours = request->tag == NULL || strncmp(request->tag, tag, strcspn(tag, "-")) == 0;
    if (!*is_ours || request->config == NULL || text_equal(request->config, intake.config->path))
        return true;
    uint64_t hash =
        text_hash(span_of(arena_printf(intake.arena, "%s %s", request->config, request->tag)));
    if (hash != remembered.writer_hash && !ask_writer(intake, request, &remembered.is_ours, err))
        return false;
    remembered.writer_hash = hash;
    *is_ours = remembered.is_ours;
    return true;
}

/* A source that was renamed is found by its scope. */
static const struct source *find_source(struct intake intake, const struct spooled *request,
                                        struct error *err) {
    const struct source *source = config_source(intake.config, request->source);
    if (source != NULL)
        return source;
    const char *scope = request->scope
                            ? request->scope
                            : sources_former_scope(intake.db, intake.arena, request->source, err);
    source = config_source_of_scope(intake.config, scope);
    if (source == NULL && scope != NULL)
        error_set(err, CAUSE_INPUT, "its source is not in the configuration; put it back");
    return source;
}

static bool apply(struct intake intake, const struct spooled *request, struct error *err) {
    struct arrival arrival = {.source = find_source(intake, request, err),
                              .via = VIA_SPOOL,
                              .received_at = request->received_at,
                              .body = request->body};
    if (arrival.source == NULL)
        return false;
    return request->notice.id
               ? intake_hold_spooled(intake, arrival.source, request, err)
               : intake_apply(intake, arrival, request->signed_id, &(struct receipt){0}, err);
}

bool drain_file(struct intake intake, const char *path, struct error *err) {
    struct spooled request;
    bool is_ours;
    if (!spool_read(intake.arena, path, &request, err))
        return err->cause == CAUSE_NOT_FOUND;
    if (!find_owner(intake, &request, &is_ours, err) ||
        (is_ours && !apply(intake, &request, err))) {
        error_wrap(err, "%s", path);
        return false;
    }
    if (is_ours)
        rejection_counts_make_good(&intake.config->spool, request.source, "unavailable");
    return !is_ours || spool_remove(path, err);
}

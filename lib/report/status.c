#include "report/status.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "report/query.h"
#include "spool/rejection_counts.h"
#include "spool/spool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void add_spool(const struct config *config, struct arena *arena,
                      struct json_object *status) {
    struct spool_files files;
    struct error err;
    bool is_open = access(config->spool.dir, R_OK | X_OK) == 0 ||
                   FAIL(&err, CAUSE_NOT_FOUND, "%s: %s", config->spool.dir, strerror(errno));
    if (!is_open || !spool_list(&config->spool, arena, &files, &err)) {
        json_add_text(status, "spool_error", err.detail);
        return;
    }
    json_add_integer(status, "spool_files", (int64_t)files.count);
    if (files.count > 0)
        json_add_integer(status, "oldest_spool_age_s", clock_unix() - files.items[0].written_at);
}

static void add_rejections(const struct config *config, struct arena *arena,
                           struct json_object *status) {
    struct rejections rejections = rejection_counts_read(&config->spool, arena);
    json_add(status, "rejections", json_object_new_array());
    for (size_t i = 0; i < rejections.count; i++) {
        const struct rejection_count *count = &rejections.items[i].count;
        struct json_object *row = json_add_row(status, "rejections");
        json_add_text(row, "source", rejections.items[i].source);
        json_add_text(row, "reason", count->reason);
        json_add_integer(row, "total", count->total);
        json_add_integer(row, "since_accepted", count->since_accepted);
        json_add_integer(row, "in_run", count->in_run);
        json_add_text(row, "last_at", timestamp_format(count->last_at, (char[TIMESTAMP_SIZE]){0}));
        json_add_integer(row, "last_age_s", clock_unix() - count->last_at);
        json_add_text(row, "last_cause", text_as_utf8(arena, span_of(count->cause)));
    }
}

static const char *source_names(const struct config *config, struct arena *arena) {
    struct words names = {0};
    for (size_t i = 0; i < config->sources.count; i++)
        *ARENA_PUSH(arena, names) = config->sources.items[i].name;
    return json_of_words(arena, names);
}

bool status_read(struct db *db, const struct config *config, const char *most,
                 struct json_object *status, struct error *err) {
    struct arena arena = {0};
    json_add_boolean(status, "healthy", false);
    bool ok =
        query_merge_into(db, "status",
                         DB_ARGS(text_of_integer(&arena, config->alerts.poller_silence_s), most),
                         status, err) &&
        query_into(db, "sources", DB_ARGS(source_names(config, &arena)), status, err) &&
        query_into(db, "notices", DB_NO_ARGS, status, err) &&
        query_into(db, "reconciliations", DB_NO_ARGS, status, err);
    json_add_boolean(status, "database_up", ok);
    add_spool(config, &arena, status);
    add_rejections(config, &arena, status);
    arena_free(&arena);
    return ok;
}

/* What has been told is kept in a file in the spool folder, so all of this works while PostgreSQL
 * is down. */
#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "operations/conditions.h"
#include "poller/fault_log.h"
#include "poller/handler_call.h"
#include "poller/task.h"
#include "spool/rejection_counts.h"
#include "spool/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { STATE_BYTES = 4 * 1024 * 1024, MOST_OWED = 200 };

/* The file holds these. Losing it repeats the alerts that are active, and nothing worse. */
struct state {
    struct json_object *active; /* with "CONDITION SOURCE" as its keys */
    struct json_object *owed;   /* alerts that have yet to be handed out, the oldest first */
    struct json_object *queues; /* for each handler, the alerts that it has yet to take */
    bool is_new;
};

static struct json_object *member_or_new(struct json_object *root, const char *key,
                                         struct json_object *empty) {
    if (json_object_is_type(json_object_object_get(root, key), json_object_get_type(empty)))
        json_object_put(empty);
    else
        json_add(root, key, empty);
    return json_object_object_get(root, key);
}

static const char *state_file(struct arena *arena, const struct spool_config *spool) {
    return arena_printf(arena, SPOOL_ALERTS_PREFIX "%s", spool->tag);
}

/* Takes over the file of a release before 2.0, which has no tag. */
static struct json_object *read_state(struct arena *arena, const struct spool_config *spool,
                                      struct state *state) {
    const char *path = arena_printf(arena, "%s/%s", spool->dir, state_file(arena, spool));
    struct buffer text = {0};
    if (access(path, F_OK) != 0)
        rename(arena_printf(arena, "%s/.alerts", spool->dir), path);
    file_read(path, STATE_BYTES, &text, &(struct error){0});
    struct json_object *root = json_tokener_parse(buffer_text(&text));
    buffer_free(&text);
    bool is_new = !json_object_is_type(root, json_type_object);
    if (is_new) {
        json_object_put(root);
        root = memory_must(json_object_new_object());
    }
    *state = (struct state){member_or_new(root, "active", json_object_new_object()),
                            member_or_new(root, "owed", json_object_new_array()),
                            member_or_new(root, "queues", json_object_new_object()), is_new};
    return root;
}

/* With the members that every job has. */
static void owe(struct arena *arena, struct state state, const char *condition, const char *source,
                const char *change, const char *message) {
    struct json_object *alert = memory_must(json_object_new_object());
    struct utsname host = {0};
    uname(&host);
    json_add_text(alert, "id", arena_printf(arena, "alert_%s", random_hex(arena)));
    json_add_text(alert, "topic", "alert");
    json_add_integer(alert, "attempt", 0);
    static const char *const empty[] = {"order_id", "amount", "currency", "source"};
    for (size_t i = 0; i < COUNT(empty); i++)
        json_add_or_null(alert, empty[i], NULL);
    json_add_text(alert, "source", source);
    json_add_text(alert, "condition", condition);
    json_add_text(alert, "state", change);
    json_add_text(alert, "message", text_is_utf8(span_of(message)) ? message : condition);
    json_add_text(alert, "host", host.nodename);
    json_add_text(alert, "at", timestamp_format(clock_unix(), (char[TIMESTAMP_SIZE]){0}));
    json_append(state.owed, alert);
}

static const char *in_words(struct arena *arena, struct trouble trouble, const char *news) {
    const char *command = trouble.kind->command;
    return arena_printf(arena, "%s%s%s. %s%s%s", trouble.message, trouble.cause ? ": " : "",
                        trouble.cause ? trouble.cause : "",
                        news ? arena_printf(arena, "%s. ", news) : "", trouble.kind->step,
                        command ? arena_printf(arena, " See `%s`.", command) : "");
}

/* A column of the condition's row of paidonce.alert_news; NULL if there is no such row. */
static const char *news_of(const struct rows *news, struct trouble trouble, const char *column) {
    for (int i = 0; news != NULL && i < rows_count(news); i++)
        if (text_equal(rows_text(news, i, "condition"), trouble.kind->name))
            return rows_text(news, i, column);
    return NULL;
}

/* A condition that already holds starts again when it has new items. */
static void note_changes(struct arena *arena, struct state state, struct troubles troubles,
                         const struct rows *news) {
    struct words holding = {0}, cleared = {0};
    for (size_t i = 0; i < troubles.count; i++) {
        struct trouble trouble = troubles.items[i];
        if (trouble.severity < SEVERITY_ALERT)
            continue;
        const char *key =
            arena_printf(arena, "%s %s", trouble.kind->name, trouble.source ? trouble.source : "");
        *ARENA_PUSH(arena, holding) = key;
        const char *new_items = news_of(news, trouble, "news");
        if (json_object_object_get(state.active, key) == NULL || new_items != NULL) {
            owe(arena, state, trouble.kind->name, trouble.source, "started",
                in_words(arena, trouble, new_items));
            json_add_boolean(state.active, key, true);
        }
    }
    struct json_object_iter active;
    json_object_object_foreachC(state.active, active) {
        struct words parts = text_split(arena, active.key, " ");
        if (parts.count > 0 && !words_contain(holding, active.key) &&
            !conditions_hidden(troubles, parts.items[0])) {
            owe(arena, state, parts.items[0], parts.count > 1 ? parts.items[1] : NULL, "cleared",
                "this no longer holds");
            *ARENA_PUSH(arena, cleared) = arena_text(arena, active.key);
        }
    }
    for (size_t i = 0; i < cleared.count; i++)
        json_object_object_del(state.active, cleared.items[i]);
}

static void print_alert(struct json_object *alert, const char *failure) {
    const char *source = json_member_text(alert, "source");
    struct error line;
    error_set(&line, CAUSE_SYSTEM, "%s alert %s: %s%s%s: %s%s", json_member_text(alert, "at"),
              json_member_text(alert, "state"), json_member_text(alert, "condition"),
              source ? " of " : "", source ? source : "", json_member_text(alert, "message"),
              failure);
    fault_log_always(&line);
}

/* Puts a copy of each new alert into the queue of each handler of alerts, or else prints it. The
 * queues of handlers that are gone are dropped. */
static void hand_out(const struct config *config, struct json_object *root, struct state *state) {
    struct json_object *queues = memory_must(json_object_new_object()), *alert;
    for (const struct handler *handler = config->handlers.items;
         handler < config->handlers.items + config->handlers.count; handler++) {
        if (!handler_takes(handler, "alert"))
            continue;
        struct json_object *queue =
            member_or_new(state->queues, handler->name, json_object_new_array());
        json_add(queues, handler->name, json_object_get(queue));
        for (size_t i = 0; (alert = json_row(root, "owed", i)) != NULL; i++) {
            struct json_object *copy = NULL;
            json_object_deep_copy(alert, &copy, NULL);
            if (json_object_array_length(queue) == MOST_OWED)
                json_object_array_del_idx(queue, 0, 1);
            json_append(queue, copy);
        }
    }
    for (size_t i = 0;
         json_object_object_length(queues) == 0 && (alert = json_row(root, "owed", i)) != NULL; i++)
        print_alert(alert, "");
    json_add(root, "queues", state->queues = queues);
    json_add(root, "owed", state->owed = json_object_new_array());
}

/* What the handler does not take goes to stderr once, and is offered again at each pass, in order.
 */
static void deliver(const struct task_context *context, struct arena *arena,
                    const struct handler *handler, struct json_object *queue, size_t new_count) {
    const char *failure = NULL;
    size_t taken = 0, count = json_object_array_length(queue);
    for (size_t i = 0; i < count; i++) {
        struct json_object *alert = json_object_array_get_idx(queue, i);
        if (failure == NULL) {
            int64_t attempt = json_member_integer(alert, "attempt") + 1;
            json_add_integer(alert, "attempt", attempt);
            struct job job = {json_member_text(alert, "id"), "alert",
                              text_of_integer(arena, attempt),
                              json_finish(arena, json_object_get(alert))};
            struct outcome outcome = handler_call(arena, context->db, handler, &job);
            if (!outcome.done)
                failure = arena_printf(arena, "; the alert handler failed: %s, in [handler %s]",
                                       outcome.status, handler->name);
        }
        taken += failure == NULL;
        if (failure != NULL && i + new_count >= count)
            print_alert(alert, failure);
    }
    if (taken > 0)
        json_object_array_del_idx(queue, 0, taken);
}

/* Only if it differs from `*saved`. */
static bool save(struct arena *arena, const struct spool_config *spool, struct json_object *root,
                 const char **saved, struct error *err) {
    const char *before = *saved;
    *saved = json_finish(arena, json_object_get(root));
    return text_equal(before, *saved) ||
           file_replace(spool->dir, state_file(arena, spool), span_of(*saved), err);
}

/* Should this fail, the next pass names the items again. */
static void mark_alerted(struct db *db, struct troubles troubles, const struct rows *news) {
    for (size_t i = 0; i < troubles.count; i++) {
        const char *ids = news_of(news, troubles.items[i], "ids");
        if (ids != NULL)
            db_exec(db, "SELECT paidonce.alert_note($1)", DB_ARGS(ids), &(struct error){0});
    }
}

/* No delivery would ever end their refusals. */
static void forget_removed_sources(const struct config *config, struct arena *arena) {
    struct rejections rejections = rejection_counts_read(&config->spool, arena);
    for (size_t i = 0; i < rejections.count; i++)
        if (config_source(config, rejections.items[i].source) == NULL)
            rejection_counts_accept(&config->spool, rejections.items[i].source);
}

bool task_alert(const struct task_context *context, struct error *err) {
    const struct spool_config *spool = &context->config->spool;
    int lock = open(spool->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0) { /* another poller is at it */
        close(lock);
        return true;
    }
    struct arena arena = {0};
    struct state state;
    struct json_object *root = read_state(&arena, spool, &state);
    /* A new file is written even if it is empty: it tells a neighbour whose the counts are. */
    const char *saved = state.is_new ? NULL : json_finish(&arena, json_object_get(root));
    const struct config *config = context->config;
    struct json_object *status = memory_must(json_object_new_object());
    struct assessing assessing = {&arena, context->db, config, NULL};
    forget_removed_sources(config, &arena);
    struct troubles troubles = conditions_assess(assessing, status, &(struct error){0});
    struct rows *news = json_member_integer(status, "database_up")
                            ? db_query(context->db, "SELECT * FROM paidonce.alert_news()",
                                       DB_NO_ARGS, &(struct error){0})
                            : NULL;
    note_changes(&arena, state, troubles, news);
    json_object_put(status);
    size_t new_count = json_object_array_length(state.owed);
    hand_out(config, root, &state);
    /* First, so that a poller which is stopped meanwhile offers them again under the same ids. */
    bool ok = save(&arena, spool, root, &saved, err);
    if (ok)
        mark_alerted(context->db, troubles, news);
    rows_free(news);
    for (size_t i = 0; i < config->handlers.count; i++) {
        struct json_object *queue =
            json_object_object_get(state.queues, config->handlers.items[i].name);
        if (queue != NULL)
            deliver(context, &arena, &config->handlers.items[i], queue, new_count);
        ok = ok && save(&arena, spool, root, &saved, err);
    }
    json_object_put(root);
    if (!ok)
        error_wrap(err, "they will repeat until `paidonce check` passes");
    arena_free(&arena);
    if (lock >= 0)
        close(lock);
    return ok;
}

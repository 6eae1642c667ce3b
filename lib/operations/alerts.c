#include "operations/alerts.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "operations/conditions.h"
#include "outbox/call.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { STATE_BYTES = 4 * 1024 * 1024, MOST_OWED = 200 };
static const char state_file[] = ".alerts";

/* The file holds these three. Losing it repeats the alerts that are active, and nothing worse. */
struct state {
    struct json_object *active;    /* with "CONDITION SOURCE" as its keys */
    struct json_object *baselines; /* for conditions_assess */
    struct json_object *owed;      /* alerts that the handler has yet to take, the oldest first */
};

static struct json_object *member_or_new(struct json_object *root, const char *key,
                                         struct json_object *empty) {
    if (json_object_is_type(json_object_object_get(root, key), json_object_get_type(empty)))
        json_object_put(empty);
    else
        json_object_object_add(root, key, empty);
    return json_object_object_get(root, key);
}

static struct json_object *read_state(struct arena *arena, const char *folder,
                                      struct state *state) {
    struct buffer text = {0};
    file_read(arena_printf(arena, "%s/%s", folder, state_file), STATE_BYTES, &text,
              &(struct error){0});
    struct json_object *root = json_tokener_parse(buffer_text(&text));
    buffer_free(&text);
    if (!json_object_is_type(root, json_type_object)) {
        json_object_put(root);
        root = memory_must(json_object_new_object());
    }
    *state = (struct state){member_or_new(root, "active", json_object_new_object()),
                            member_or_new(root, "baselines", json_object_new_object()),
                            member_or_new(root, "owed", json_object_new_array())};
    return root;
}

/* With the members that every job has. */
static void owe(struct arena *arena, struct state state, struct trouble trouble,
                const char *change) {
    struct json_object *alert = memory_must(json_object_new_object());
    struct utsname host = {0};
    uname(&host);
    json_add_text(alert, "id", arena_printf(arena, "alert_%s", random_hex(arena)));
    json_add_text(alert, "topic", "alert");
    json_add_integer(alert, "attempt", 0);
    static const char *const empty[] = {"order_id", "amount", "currency", "source"};
    for (size_t i = 0; i < COUNT(empty); i++)
        json_object_object_add(alert, empty[i], NULL);
    json_add_text(alert, "source", trouble.source);
    json_add_text(alert, "condition", trouble.condition);
    json_add_text(alert, "state", change);
    json_add_text(alert, "message",
                  text_is_utf8(span_of(trouble.message)) ? trouble.message : trouble.condition);
    json_add_text(alert, "host", host.nodename);
    json_add_text(alert, "at", timestamp_format(clock_unix(), (char[TIMESTAMP_SIZE]){0}));
    if (json_object_array_length(state.owed) == MOST_OWED)
        json_object_array_del_idx(state.owed, 0, 1);
    json_object_array_add(state.owed, alert);
}

static void note_changes(struct arena *arena, struct state state, struct troubles troubles) {
    struct words holding = {0}, cleared = {0};
    for (size_t i = 0; i < troubles.count; i++) {
        struct trouble trouble = troubles.items[i];
        const char *key =
            arena_printf(arena, "%s %s", trouble.condition, trouble.source ? trouble.source : "");
        *ARENA_PUSH(arena, holding) = key;
        if (json_object_object_get(state.active, key) == NULL) {
            owe(arena, state, trouble, "started");
            json_object_object_add(state.active, key, json_object_new_boolean(true));
        }
    }
    struct json_object_iter active;
    json_object_object_foreachC(state.active, active) {
        struct words parts = text_split(arena, active.key, " ");
        if (parts.count > 0 && !words_contain(holding, active.key) &&
            !conditions_hidden(troubles, parts.items[0])) {
            owe(arena, state,
                (struct trouble){parts.items[0], parts.count > 1 ? parts.items[1] : NULL,
                                 "this no longer holds"},
                "cleared");
            *ARENA_PUSH(arena, cleared) = arena_text(arena, active.key);
        }
    }
    for (size_t i = 0; i < cleared.count; i++)
        json_object_object_del(state.active, cleared.items[i]);
}

static void print_alert(const struct chore_context *context, struct json_object *alert,
                        const char *failure) {
    const char *source = json_member_text(alert, "source");
    struct error line;
    error_set(&line, CAUSE_SYSTEM, "%s alert %s: %s%s%s: %s%s%s", json_member_text(alert, "at"),
              json_member_text(alert, "state"), json_member_text(alert, "condition"),
              source ? " of " : "", source ? source : "", json_member_text(alert, "message"),
              failure ? "; the alert handler failed: " : "", failure ? failure : "");
    context->complain(&line);
}

/* What the handler does not take goes to stderr once, and is offered again at each pass, in order.
 */
static void deliver(const struct chore_context *context, struct arena *arena,
                    struct json_object *owed, size_t first_new) {
    const struct handler *handler = config_handler(context->config, "alert");
    const char *failure = NULL;
    size_t taken = 0;
    for (size_t i = 0; i < json_object_array_length(owed); i++) {
        struct json_object *alert = json_object_array_get_idx(owed, i);
        if (handler != NULL && failure == NULL) {
            int64_t attempt = json_member_integer(alert, "attempt") + 1;
            json_add_integer(alert, "attempt", attempt);
            struct task task = {json_member_text(alert, "id"), "alert",
                                text_of_integer(arena, attempt),
                                json_finish(arena, json_object_get(alert))};
            struct outcome outcome = call_handler(arena, context->db, handler, &task);
            failure = outcome.done ? NULL : outcome.status;
        }
        taken += failure == NULL;
        if ((handler == NULL || failure != NULL) && i >= first_new)
            print_alert(context, alert, failure);
    }
    if (taken > 0)
        json_object_array_del_idx(owed, 0, taken);
}

/* Only if it differs from `*saved`. */
static bool save(struct arena *arena, const char *folder, struct json_object *root,
                 const char **saved, struct error *err) {
    const char *before = *saved;
    *saved = json_finish(arena, json_object_get(root));
    return text_equal(before, *saved) || file_replace(folder, state_file, span_of(*saved), err);
}

bool chore_alerts(const struct chore_context *context, struct error *err) {
    const char *folder = context->config->spool.dir;
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0) { /* another poller is at it */
        close(lock);
        return true;
    }
    struct arena arena = {0};
    struct state state;
    struct json_object *root = read_state(&arena, folder, &state);
    const char *saved = json_finish(&arena, json_object_get(root));
    size_t first_new = json_object_array_length(state.owed);
    note_changes(&arena, state,
                 conditions_assess(&arena, context->db, context->config, state.baselines));
    /* First, so that a poller which is stopped meanwhile offers them again under the same ids. */
    bool ok =
        config_handler(context->config, "alert") == NULL || save(&arena, folder, root, &saved, err);
    deliver(context, &arena, state.owed, first_new);
    ok = ok && save(&arena, folder, root, &saved, err);
    json_object_put(root);
    if (!ok)
        error_wrap(err, "they will repeat until `paidonce check` passes");
    arena_free(&arena);
    if (lock >= 0)
        close(lock);
    return ok;
}

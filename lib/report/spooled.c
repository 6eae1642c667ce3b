#include "report/spooled.h"

#include "base/timestamp.h"
#include "spool/spool.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_READ = 2000, MOST_FOUND = 20 };

static bool is_part_of_id(struct span body, size_t at) {
    return at < body.size &&
           (isalnum((unsigned char)body.data[at]) || body.data[at] == '_' || body.data[at] == '-');
}

static bool has_word(struct span body, struct span id) {
    for (size_t at = 0; at + id.size <= body.size; at++)
        if (strncasecmp(body.data + at, id.data, id.size) == 0 &&
            (at == 0 || !is_part_of_id(body, at - 1)) && !is_part_of_id(body, at + id.size))
            return true;
    return false;
}

static bool events_name(struct events events, const char *id) {
    for (const struct event *event = events.items; event < events.items + events.count; event++) {
        const char *named[] = {event->id,
                               event->fields[FIELD_ORDER],
                               event->fields[FIELD_PAYMENT],
                               event->fields[FIELD_ACCOUNT],
                               event->fields[FIELD_ID],
                               event->fields[FIELD_SUBSCRIPTION],
                               event->fields[FIELD_CUSTOMER],
                               event->fields[FIELD_INVOICE]};
        for (size_t i = 0; i < COUNT(named); i++)
            if (named[i] != NULL && strcasecmp(named[i], id) == 0)
                return true;
    }
    return false;
}

/* A number in a body may be an amount, so it counts only where the source's rules read it as an id.
 */
static bool names_any(const struct config *config, struct arena *arena,
                      const struct spooled *request, struct words ids) {
    const struct source *source =
        request->notice.id ? NULL : config_source(config, request->source);
    struct span text = request->notice.id ? span_of(request->notice.id) : request->body;
    struct events events = {0};
    if (source != NULL)
        events = events_read(arena, config_reading(config, source), text, "unknown");
    for (size_t i = 0; i < ids.count; i++) {
        const char *id = ids.items[i];
        bool is_number = id[strspn(id, "0123456789.")] == '\0';
        if (events_name(events, id) ||
            ((source == NULL || !is_number) && has_word(text, span_of(id))))
            return true;
    }
    return false;
}

/* False if the file is there, but cannot be read. */
static bool search_file(const struct config *config, const char *path, struct words ids,
                        struct json_object *result) {
    struct arena arena = {0};
    struct spooled request;
    struct error err;
    bool is_read = spool_read(&arena, path, &request, &err);
    if (is_read && names_any(config, &arena, &request, ids)) {
        struct json_object *row = json_add_row(result, "spooled");
        json_add_text(row, "source", request.source);
        json_add_text(row, "received_at",
                      timestamp_format(request.received_at, (char[TIMESTAMP_SIZE]){0}));
    }
    arena_free(&arena);
    return is_read || err.cause == CAUSE_NOT_FOUND;
}

void spooled_search(const struct config *config, struct words ids, struct json_object *result) {
    const struct spool_config *spool = &config->spool;
    struct arena arena = {0};
    struct spool_files files = {0};
    bool whole = access(spool->dir, R_OK | X_OK) == 0 &&
                 spool_list(spool, &arena, &files, &(struct error){0}) && files.count <= MOST_READ;
    for (size_t i = 1; i <= files.count && i <= MOST_READ; i++) /* the newest first */
        if (json_row(result, "spooled", MOST_FOUND - 1) == NULL)
            whole = search_file(config, files.items[files.count - i].path, ids, result) && whole;
    if (!whole)
        json_add_boolean(result, "spool_unknown", true);
    arena_free(&arena);
}

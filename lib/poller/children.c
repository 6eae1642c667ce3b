#include "poller/children.h"

#include "base/text.h"
#include "process/child.h"

#include <signal.h>
#include <stdlib.h>

struct child *children_start(struct children *children, enum child_role role, const char *name,
                             bool (*work)(void *user), void *user, struct error *err) {
    pid_t process = child_start(work, user, err);
    if (process == 0)
        return NULL;
    children->items =
        memory_must(realloc(children->items, (children->count + 1) * sizeof *children->items));
    struct child *child = &children->items[children->count++];
    *child = (struct child){process, role, .name_hash = text_hash(span_of(name))};
    return child;
}

struct child children_remove(struct children *children, pid_t ended) {
    for (size_t i = 0; i < children->count; i++) {
        struct child child = children->items[i];
        if (child.process == ended) {
            children->items[i] = children->items[--children->count];
            return child;
        }
    }
    return (struct child){0};
}

bool child_serves(const struct child *child, enum child_role role, const char *name) {
    return child->role == role && (name == NULL || child->name_hash == text_hash(span_of(name)));
}

int64_t children_count(const struct children *children, enum child_role role, const char *name) {
    int64_t count = 0;
    for (size_t i = 0; i < children->count; i++)
        count += child_serves(&children->items[i], role, name);
    return count;
}

void child_dismiss(struct child *child) {
    kill(child->process, SIGTERM);
    child->is_leaving = true;
}

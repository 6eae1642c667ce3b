#include "config/watch.h"

static struct stat look(const char *path) {
    struct stat now;
    return stat(path, &now) == 0 ? now : (struct stat){0};
}

void watch_add(void *watch, const char *path) {
    struct watch *set = watch;
    *ARENA_PUSH(&set->arena, *set) = (struct watched){arena_text(&set->arena, path), look(path)};
}

bool watch_changed(const struct watch *watch) {
    for (size_t i = 0; i < watch->count; i++) {
        const struct stat *seen = &watch->items[i].seen, now = look(watch->items[i].path);
        /* ctime, since mtime can be set back and misses a chmod */
        if (now.st_ino != seen->st_ino || now.st_size != seen->st_size ||
            now.st_ctim.tv_sec != seen->st_ctim.tv_sec ||
            now.st_ctim.tv_nsec != seen->st_ctim.tv_nsec)
            return true;
    }
    return false;
}

void watch_free(struct watch *watch) {
    arena_free(&watch->arena);
    *watch = (struct watch){0};
}

/* The counts are in .rejections-TAG+SOURCE. While the empty file .refusing-TAG+SOURCE is missing,
 * every since_accepted is 0, so that a delivery need only unlink that. */
#include "spool/rejection_counts.h"

#include "base/clock.h"
#include "spool/counter_file.h"
#include "spool/spool.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COUNTS_PREFIX ".rejections-"

enum { REASONS = 20, KEY_SIZE = 128 };

struct counts {
    struct rejection_count slots[REASONS]; /* the first without a total is free, as are the rest */
};

static const char *key_of(const struct spool_config *spool, const char *source, char *key) {
    snprintf(key, KEY_SIZE, "%s+%s", spool->tag, source);
    return key;
}

static const char *marker_of(const struct spool_config *spool, const char *key, char *path) {
    snprintf(path, PATH_MAX, "%s/.refusing-%s", spool->dir, key);
    return path;
}

static int open_counts(const struct spool_config *spool, const char *key,
                       enum counter_file_access how, struct counts *counts) {
    char name[sizeof COUNTS_PREFIX + KEY_SIZE];
    snprintf(name, sizeof name, COUNTS_PREFIX "%s", key);
    int fd = counter_file_open(spool->dir, name, how, counts, sizeof *counts);
    bool is_refusing = access(marker_of(spool, key, (char[PATH_MAX]){0}), F_OK) == 0;
    for (struct rejection_count *slot = counts->slots; slot < counts->slots + REASONS; slot++) {
        slot->reason[sizeof slot->reason - 1] = slot->cause[sizeof slot->cause - 1] = '\0';
        slot->since_accepted *= is_refusing;
    }
    return fd;
}

static struct rejection_count *slot_of(struct counts *counts, const char *reason) {
    struct rejection_count *slot = counts->slots;
    while (slot < counts->slots + REASONS - 1 && slot->total != 0 &&
           !text_equal(slot->reason, reason))
        slot++;
    return slot;
}

int64_t rejection_counts_add(const struct config *config, const char *source, const char *reason,
                             const char *cause) {
    const char *key = key_of(&config->spool, source, (char[KEY_SIZE]){0});
    struct counts counts;
    int fd = open_counts(&config->spool, key, COUNTER_FILE_CREATE, &counts);
    if (fd < 0)
        return 0;
    int64_t now = clock_unix();
    struct rejection_count *slot = slot_of(&counts, reason);
    snprintf(slot->reason, sizeof slot->reason, "%s", reason);
    snprintf(slot->cause, sizeof slot->cause, "%.231s", cause);
    slot->total++;
    slot->in_run = now - slot->last_at <= config->alerts.window_s ? slot->in_run + 1 : 1;
    slot->in_minute = slot->last_at / 60 == now / 60 ? slot->in_minute + 1 : 1;
    slot->last_at = now;
    if (slot->since_accepted++ == 0)
        counter_file_close(open(marker_of(&config->spool, key, (char[PATH_MAX]){0}),
                                O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0660),
                           NULL, 0);
    counter_file_close(fd, &counts, sizeof counts);
    return slot->in_minute;
}

void rejection_counts_accept(const struct spool_config *spool, const char *source) {
    char key[KEY_SIZE], path[PATH_MAX];
    unlink(marker_of(spool, key_of(spool, source, key), path));
}

void rejection_counts_make_good(const struct spool_config *spool, const char *source,
                                const char *reason) {
    struct counts counts;
    int fd = open_counts(spool, key_of(spool, source, (char[KEY_SIZE]){0}), COUNTER_FILE_UPDATE,
                         &counts);
    slot_of(&counts, reason)->since_accepted = 0;
    counter_file_close(fd, &counts, sizeof counts);
}

static bool is_neighbours(const struct spool_config *spool, struct arena *arena, const char *tag) {
    return !text_equal(tag, spool->tag) &&
           access(arena_printf(arena, "%s/" SPOOL_ALERTS_PREFIX "%s", spool->dir, tag), F_OK) == 0;
}

/* Of two files of one source, the later one's count stands. */
static void take(struct rejections *all, struct arena *arena, struct rejection found) {
    size_t i = 0;
    while (i < all->count && !(text_equal(all->items[i].source, found.source) &&
                               text_equal(all->items[i].count.reason, found.count.reason)))
        i++;
    *(i < all->count ? &all->items[i] : ARENA_PUSH(arena, *all)) = found;
}

struct rejections rejection_counts_read(const struct spool_config *spool, struct arena *arena) {
    struct rejections all = {0};
    struct spool_files files;
    spool_list_like(spool, COUNTS_PREFIX "*+*", arena, &files, &(struct error){0});
    for (size_t i = 0; i < files.count; i++) {
        const char *key = strrchr(files.items[i].path, '/') + sizeof COUNTS_PREFIX;
        size_t tag_size = strcspn(key, "+");
        if (is_neighbours(spool, arena, arena_copy(arena, key, tag_size)))
            continue;
        struct counts counts;
        counter_file_close(open_counts(spool, key, COUNTER_FILE_READ, &counts), NULL, 0);
        for (size_t k = 0; k < REASONS && counts.slots[k].total > 0; k++)
            take(&all, arena, (struct rejection){key + tag_size + 1, counts.slots[k]});
    }
    return all;
}

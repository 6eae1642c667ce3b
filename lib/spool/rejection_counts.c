#include "spool/rejection_counts.h"

#include "spool/counter_file.h"

#include <stdio.h>
#include <string.h>

static const char counts_file[] = ".rejections";

static int open_counts(const struct spool_config *spool, enum counter_file_access access,
                       struct rejection_counts *counts) {
    int fd = counter_file_open(spool->dir, counts_file, access, counts, sizeof *counts);
    for (size_t i = 0; i < REJECTION_SLOTS; i++) { /* whatever the file held */
        counts->slots[i].source[SOURCE_NAME_BYTES] = '\0';
        counts->slots[i].reason[REJECTION_REASON_SIZE - 1] = '\0';
    }
    return fd;
}

int64_t rejection_counts_add(const struct spool_config *spool, const char *source,
                             const char *reason, int64_t now) {
    struct rejection_counts counts;
    int fd = open_counts(spool, COUNTER_FILE_CREATE, &counts);
    if (fd < 0)
        return 0;
    struct rejection_count *slot = counts.slots, *last = &counts.slots[REJECTION_SLOTS - 1];
    while (slot < last && slot->total != 0 &&
           (strcmp(slot->source, source) != 0 || strcmp(slot->reason, reason) != 0))
        slot++;
    snprintf(slot->source, sizeof slot->source, "%s", slot < last ? source : REJECTION_NO_SOURCE);
    snprintf(slot->reason, sizeof slot->reason, "%s", slot < last ? reason : "other");
    slot->total++;
    slot->last_minute = slot->last_at / 60 == now / 60 ? slot->last_minute + 1 : 1;
    slot->last_at = now;
    counter_file_close(fd, &counts, (size_t)(slot + 1 - counts.slots) * sizeof *slot);
    return slot->last_minute;
}

void rejection_counts_read(const struct spool_config *spool, struct rejection_counts *counts) {
    counter_file_close(open_counts(spool, COUNTER_FILE_READ, counts), NULL, 0);
}

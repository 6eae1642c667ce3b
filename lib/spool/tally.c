#include "spool/tally.h"

#include "spool/record.h"

#include <stdio.h>
#include <string.h>

static const char tally_file[] = ".rejections";

static int open_tally(const struct spool_config *spool, enum record_access access,
                      struct tally *tally) {
    int fd = record_open(spool->dir, tally_file, access, tally, sizeof *tally);
    for (size_t i = 0; i < TALLY_SLOTS; i++) { /* whatever the file held */
        tally->slots[i].source[SOURCE_NAME_BYTES] = '\0';
        tally->slots[i].reason[TALLY_REASON_SIZE - 1] = '\0';
    }
    return fd;
}

int64_t tally_add(const struct spool_config *spool, const char *source, const char *reason,
                  int64_t now) {
    struct tally tally;
    int fd = open_tally(spool, RECORD_CREATE, &tally);
    if (fd < 0)
        return 0;
    struct tally_slot *slot = tally.slots, *last = &tally.slots[TALLY_SLOTS - 1];
    while (slot < last && slot->total != 0 &&
           (strcmp(slot->source, source) != 0 || strcmp(slot->reason, reason) != 0))
        slot++;
    snprintf(slot->source, sizeof slot->source, "%s", slot < last ? source : TALLY_NO_SOURCE);
    snprintf(slot->reason, sizeof slot->reason, "%s", slot < last ? reason : "other");
    slot->total++;
    slot->last_minute = slot->last_at / 60 == now / 60 ? slot->last_minute + 1 : 1;
    slot->last_at = now;
    record_close(fd, &tally, (size_t)(slot + 1 - tally.slots) * sizeof *slot);
    return slot->last_minute;
}

void tally_read(const struct spool_config *spool, struct tally *tally) {
    record_close(open_tally(spool, RECORD_READ, tally), NULL, 0);
}

/* A small file of fixed size in the spool folder, which several processes read and update. Such
 * files hold only counts that may be lost: they are not synced, and their layout is the machine's.
 */
#ifndef SPOOL_RECORD_H
#define SPOOL_RECORD_H

#include <stddef.h>

enum record_access {
    RECORD_READ,
    RECORD_UPDATE,
    RECORD_CREATE, /* also makes the file, and the folder; for responders, which must own them */
};

/* Locks the file and reads it into `data`, zeroed where there is nothing. Returns a descriptor for
 * record_close, or -1 if the file cannot be had. Never waits long for the lock. */
int record_open(const char *dir, const char *name, enum record_access access, void *data,
                size_t size);

/* Writes `data`, unless it is NULL, and unlocks. Takes -1. */
void record_close(int fd, const void *data, size_t size);

#endif

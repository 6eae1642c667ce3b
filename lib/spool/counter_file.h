/* A small file of fixed size in the spool folder, which several processes read and update. Such
 * files hold only counts that may be lost: they are not synced, and their layout is the machine's.
 */
#ifndef SPOOL_COUNTER_FILE_H
#define SPOOL_COUNTER_FILE_H

#include <stddef.h>

enum counter_file_access {
    COUNTER_FILE_READ,
    COUNTER_FILE_UPDATE,
    COUNTER_FILE_CREATE, /* also makes the file, and the folder; for responders, which must own them
                          */
};

/* Locks the file and reads it into `data`, zeroed where there is nothing. Returns a descriptor for
 * counter_file_close, or -1 if the file cannot be had. Never waits long for the lock. */
int counter_file_open(const char *dir, const char *name, enum counter_file_access access,
                      void *data, size_t size);

/* Writes `data`, unless it is NULL, and unlocks. Takes -1. */
void counter_file_close(int fd, const void *data, size_t size);

#endif

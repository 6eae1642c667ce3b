#include "spool/counter_file.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_WAIT_MS = 200 };

static int create(const char *dir, const char *path) {
    mkdir(dir, 0700);
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0660);
    if (fd >= 0)
        fchmod(fd, 0660); /* past the umask: the poller may be another user of the same group */
    return fd;
}

int counter_file_open(const char *dir, const char *name, enum counter_file_access access,
                      void *data, size_t size) {
    memset(data, 0, size);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    int fd = open(path, (access == COUNTER_FILE_READ ? O_RDONLY : O_RDWR) | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && access == COUNTER_FILE_CREATE)
        fd = create(dir, path);
    if (fd < 0)
        return -1;

    int64_t deadline_ms = clock_ms() + LOCK_WAIT_MS;
    int locked;
    while ((locked = flock(fd, (access == COUNTER_FILE_READ ? LOCK_SH : LOCK_EX) | LOCK_NB)) != 0 &&
           errno == EWOULDBLOCK && clock_left_ms(deadline_ms) > 0)
        clock_sleep_ms(1);
    if (locked == 0 && pread(fd, data, size, 0) >= 0)
        return fd;
    close(fd);
    return -1;
}

void counter_file_close(int fd, const void *data, size_t size) {
    if (fd < 0)
        return;
    if (data != NULL && pwrite(fd, data, size, 0) < 0)
        errno = 0; /* on a full disk the count is lost, and nothing else */
    close(fd);
}

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 8192 };

bool file_read_fd(int fd, size_t limit_bytes, struct buffer *out, struct error *err) {
    struct stat status;
    bool is_too_large = fstat(fd, &status) == 0 && (uintmax_t)status.st_size > limit_bytes;
    for (size_t total = 0; !is_too_large && total <= limit_bytes;) {
        ssize_t got = read(fd, buffer_reserve(out, CHUNK_BYTES), CHUNK_BYTES);
        size_t size = got > 0 ? (size_t)got : 0;
        buffer_extend(out, size);
        total += size;
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return FAIL(err, CAUSE_SYSTEM, "%s", strerror(errno));
    }
    return FAIL(err, CAUSE_TOO_LARGE, "larger than the limit of %zu bytes", limit_bytes);
}

bool file_read(const char *path, size_t limit_bytes, struct buffer *out, struct error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(err, errno == ENOENT ? CAUSE_NOT_FOUND : CAUSE_SYSTEM, "%s: %s", path,
                    strerror(errno));
    bool ok = file_read_fd(fd, limit_bytes, out, err);
    close(fd);
    if (!ok)
        error_wrap(err, "%s", path);
    return ok;
}

bool file_write_fd(int fd, struct span bytes) {
    while (bytes.size > 0) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            bytes = (struct span){bytes.data + written, bytes.size - (size_t)written};
    }
    return true;
}

static bool sync_folder(const char *folder) {
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool ok = fsync(fd) == 0;
    close(fd);
    return ok;
}

bool file_replace(const char *folder, const char *name, struct span content, struct error *err) {
    struct arena arena = {0};
    char *partial = arena_printf(&arena, "%s/" FILE_PARTIAL_PREFIX "XXXXXX", folder);
    int fd = mkstemp(partial);
    bool ok = fd >= 0 && fchmod(fd, 0660) == 0 && file_write_fd(fd, content) && fsync(fd) == 0 &&
              rename(partial, arena_printf(&arena, "%s/%s", folder, name)) == 0 &&
              sync_folder(folder);
    if (!ok)
        error_set(err, CAUSE_SYSTEM, "cannot write to %s: %s", folder, strerror(errno));
    if (fd >= 0) {
        close(fd);
        if (!ok)
            unlink(partial);
    }
    arena_free(&arena);
    return ok;
}

char *file_folder(struct arena *arena, const char *path) {
    return arena_text(arena, dirname(arena_text(arena, path)));
}

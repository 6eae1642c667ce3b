/* Whole files. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

/* Both append to `out`, which the caller frees either way. Past `limit_bytes` they fail with
 * CAUSE_TOO_LARGE; a missing file is CAUSE_NOT_FOUND. Errors of file_read name the path. */
bool file_read(const char *path, size_t limit_bytes, struct buffer *out, struct error *err);
bool file_read_fd(int fd, size_t limit_bytes, struct buffer *out, struct error *err);

/* Writes every byte, or returns false with errno set. */
bool file_write_fd(int fd, struct span bytes);

/* Puts `content` at folder/name with mode 0660, whole or not at all, and durably. Meanwhile it
 * stands under a name that starts with FILE_PARTIAL_PREFIX, where a crash may leave it. */
bool file_replace(const char *folder, const char *name, struct span content, struct error *err);
#define FILE_PARTIAL_PREFIX ".partial-"

/* The folder that holds `path`. */
char *file_folder(struct arena *arena, const char *path);

#endif

#include "spool/spool.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"
#include "spool/record.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT = 1, BLOCK_BYTES = 4096, HEAD_BYTES = 1024 * 1024, ABANDONED_AFTER_S = 3600 };

/* The bytes in use, kept as a running sum so that an outage does not list the folder per request.
 */
static const char usage_file[] = ".usage";

static int64_t space_for(int64_t size_bytes) {
    return (size_bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

/* Adds to the usage, unless that would pass the cap. Where no count can be kept, a payment matters
 * more than the cap. */
static bool reserve(const struct spool_config *spool, int64_t bytes) {
    int64_t used;
    int fd = record_open(spool->dir, usage_file, RECORD_CREATE, &used, sizeof used);
    bool fits = bytes < 0 || used + bytes <= spool->max_bytes;
    used += fits ? bytes : 0;
    record_close(fd, &used, sizeof used);
    return fits;
}

bool spool_put(const struct spool_config *spool, const struct spooled *request, struct error *err) {
    struct arena arena = {0};
    const char *digest = sha256_hex(&arena, request->body);
    const char *identity =
        arena_printf(&arena, "%s %s", digest, request->signed_id ? request->signed_id : "");
    const char *name = arena_printf(&arena, "%s-%.32s.request", request->source,
                                    sha256_hex(&arena, span_of(identity)));

    struct json_object *head = json_object_new_object();
    json_add_integer(head, "format", FORMAT);
    json_add_text(head, "source", request->source);
    json_add_text(head, "signed_id", request->signed_id);
    json_add_integer(head, "received_at", request->received_at);
    json_add_text(head, "sha256", digest);
    struct buffer content = {0};
    buffer_printf(&content, "%s\n", json_finish(&arena, head));
    buffer_add(&content, request->body.data, request->body.size);

    /* A retry finds its file there, unless that is damaged. */
    bool ok = spool_read(&arena, arena_printf(&arena, "%s/%s", spool->dir, name),
                         &(struct spooled){0}, err);
    int64_t space = space_for((int64_t)content.size);
    if (!ok && !reserve(spool, space))
        error_set(err, CAUSE_TOO_LARGE, "the spool is at its max_size of %" PRId64 " bytes",
                  spool->max_bytes);
    else if (!ok && !(ok = file_replace(spool->dir, name, buffer_span(&content), err)))
        reserve(spool, -space);
    buffer_free(&content);
    arena_free(&arena);
    return ok;
}

static int by_age(const void *a, const void *b) {
    const struct spool_file *x = a, *y = b;
    return (x->written_at > y->written_at) - (x->written_at < y->written_at);
}

static bool list(const char *dir, const char *pattern, struct arena *arena,
                 struct spool_files *files, struct error *err) {
    *files = (struct spool_files){0};
    DIR *folder = opendir(dir);
    if (folder == NULL)
        return errno == ENOENT || FAIL(err, CAUSE_SYSTEM, "%s: %s", dir, strerror(errno));
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0 &&
            fstatat(dirfd(folder), entry->d_name, &status, 0) == 0)
            *ARENA_PUSH(arena, *files) = (struct spool_file){
                arena_printf(arena, "%s/%s", dir, entry->d_name), status.st_mtime, status.st_size};
    closedir(folder);
    if (files->count > 1)
        qsort(files->items, files->count, sizeof *files->items, by_age);
    return true;
}

bool spool_list(const struct spool_config *spool, struct arena *arena, struct spool_files *files,
                struct error *err) {
    return list(spool->dir, "*.request", arena, files, err);
}

bool spool_parse(struct arena *arena, struct span content, struct spooled *request,
                 struct error *err) {
    const char *end = memchr(content.data, '\n', content.size);
    size_t head_size = end ? (size_t)(end - content.data) : 0;
    struct json_object *head = document_parse_json((struct span){content.data, head_size}, err);
    const char *source = json_member_text(head, "source");
    const char *signed_id = json_member_text(head, "signed_id");
    bool ok =
        source != NULL && json_object_get_int(json_object_object_get(head, "format")) == FORMAT;
    if (ok) {
        size_t size = content.size - head_size - 1;
        *request = (struct spooled){
            .source = arena_text(arena, source),
            .signed_id = signed_id ? arena_text(arena, signed_id) : NULL,
            .received_at = json_object_get_int64(json_object_object_get(head, "received_at")),
            .body = {arena_copy(arena, content.data + head_size + 1, size), size}};
        ok = text_equal(json_member_text(head, "sha256"), sha256_hex(arena, request->body));
    }
    json_object_put(head);
    return ok || FAIL(err, CAUSE_INPUT, "the file is damaged, or from a newer release");
}

bool spool_read(struct arena *arena, const char *path, struct spooled *request, struct error *err) {
    struct buffer content = {0};
    bool ok = file_read(path, CONFIG_MAX_BODY_BYTES + HEAD_BYTES, &content, err);
    if (ok && !(ok = spool_parse(arena, buffer_span(&content), request, err)))
        error_wrap(err, "%s", path);
    buffer_free(&content);
    return ok;
}

bool spool_remove(const char *path, struct error *err) {
    return unlink(path) == 0 || errno == ENOENT ||
           FAIL(err, CAUSE_SYSTEM, "cannot remove %s: %s", path, strerror(errno));
}

void spool_tidy(const struct spool_config *spool) {
    struct arena arena = {0};
    struct spool_files files;
    struct error ignored;
    if (list(spool->dir, FILE_PARTIAL_PREFIX "*", &arena, &files, &ignored))
        for (size_t i = 0; i < files.count; i++)
            if (files.items[i].written_at < clock_unix() - ABANDONED_AFTER_S)
                unlink(files.items[i].path);

    int64_t used;
    int fd = record_open(spool->dir, usage_file, RECORD_UPDATE, &used, sizeof used);
    if (used != 0 && spool_list(spool, &arena, &files, &ignored)) {
        used = 0;
        for (size_t i = 0; i < files.count; i++)
            used += space_for(files.items[i].size_bytes);
        record_close(fd, &used, sizeof used);
    } else {
        record_close(fd, NULL, 0);
    }
    arena_free(&arena);
}

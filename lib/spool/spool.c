#include "spool/spool.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"
#include "spool/counter_file.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WEBHOOK_FORMAT = 1, NOTICE_FORMAT = 2 };
enum { BLOCK_BYTES = 4096, HEAD_BYTES = 1024 * 1024, ABANDONED_AFTER_S = 3600 };
enum { UNSIGNED_SHARE = 10, UNSIGNED_BYTES = 4 * 1024 * 1024 };

#define UNSIGNED_SUFFIX ".unsigned.request"

/* A running sum of the bytes in use, so that the folder is not listed for each request. */
static const char usage_file[] = ".usage";
struct usage {
    int64_t bytes, unsigned_bytes; /* the first includes the second */
};

static int64_t space_for(int64_t size_bytes) {
    return (size_bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static bool is_unsigned(const struct spooled *request) {
    return request->notice.id != NULL && !request->notice.is_signed;
}

/* Adds to the usage, unless that would pass a cap. If the usage file cannot be opened, a signed
 * request is spooled all the same, and an unsigned notice is refused. */
static bool reserve(const struct spool_config *spool, const struct spooled *request, int64_t bytes,
                    struct error *err) {
    int64_t share = spool->max_bytes / UNSIGNED_SHARE;
    struct usage used;
    int fd = counter_file_open(spool->dir, usage_file, COUNTER_FILE_CREATE, &used, sizeof used);
    used.bytes += bytes;
    used.unsigned_bytes += is_unsigned(request) ? bytes : 0;
    bool fits = true;
    if (bytes > 0 && used.bytes > spool->max_bytes)
        fits = FAIL(err, CAUSE_TOO_LARGE, "the spool is at its max_size of %" PRId64 " bytes",
                    spool->max_bytes);
    else if (bytes > 0 && is_unsigned(request) &&
             (fd < 0 || used.unsigned_bytes > share || used.unsigned_bytes > UNSIGNED_BYTES))
        fits = FAIL(err, CAUSE_TOO_LARGE, "unsigned notices have their share of the spool");
    counter_file_close(fd, fits ? &used : NULL, sizeof used);
    return fits;
}

static const char *file_name(struct arena *arena, const struct spooled *request,
                             const char *digest) {
    const char *id = request->notice.id
                         ? arena_printf(arena, "%s %s", request->notice.lookup, request->notice.id)
                         : request->signed_id;
    const char *identity = arena_printf(arena, "%s %s %s", request->config, digest, id ? id : "");
    return arena_printf(arena, "%s-%.32s%s", request->source, sha256_hex(arena, span_of(identity)),
                        is_unsigned(request) ? UNSIGNED_SUFFIX : ".request");
}

static const char *file_head(struct arena *arena, const struct spooled *request,
                             const char *digest) {
    struct json_object *head = memory_must(json_object_new_object());
    json_add_integer(head, "format", request->notice.id ? NOTICE_FORMAT : WEBHOOK_FORMAT);
    json_add_text(head, "source", request->source);
    json_add_text(head, "scope", request->scope);
    json_add_text(head, "config", request->config);
    json_add_text(head, "tag", request->tag);
    json_add_text(head, "signed_id", request->signed_id);
    json_add_integer(head, "received_at", request->received_at);
    json_add_text(head, "sha256", digest);
    if (request->notice.id != NULL) {
        json_add_text(head, "lookup", request->notice.lookup);
        json_add_text(head, "object_id", request->notice.id);
        json_add_boolean(head, "is_signed", request->notice.is_signed);
    }
    return json_finish(arena, head);
}

bool spool_put(const struct spool_config *spool, const struct spooled *request, struct error *err) {
    struct arena arena = {0};
    const char *digest = sha256_hex(&arena, request->body);
    const char *name = file_name(&arena, request, digest);
    struct buffer content = {0};
    buffer_printf(&content, "%s\n", file_head(&arena, request, digest));
    buffer_add(&content, request->body.data, request->body.size);

    /* A retry finds its file there, unless that is damaged. */
    bool ok = spool_read(&arena, arena_printf(&arena, "%s/%s", spool->dir, name),
                         &(struct spooled){0}, err);
    int64_t space = space_for((int64_t)content.size);
    if (!ok && reserve(spool, request, space, err) &&
        !(ok = file_replace(spool->dir, name, buffer_span(&content), err)))
        reserve(spool, request, -space, err);
    buffer_free(&content);
    arena_free(&arena);
    return ok;
}

static int by_age(const void *a, const void *b) {
    const struct spool_file *x = a, *y = b;
    return (x->written_at > y->written_at) - (x->written_at < y->written_at);
}

bool spool_list_like(const struct spool_config *spool, const char *pattern, struct arena *arena,
                     struct spool_files *files, struct error *err) {
    const char *dir = spool->dir;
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
    return spool_list_like(spool, "*.request", arena, files, err);
}

static const char *copy_member(struct arena *arena, struct json_object *head, const char *key) {
    const char *text = json_member_text(head, key);
    return text ? arena_text(arena, text) : NULL;
}

bool spool_parse(struct arena *arena, struct span content, struct spooled *request,
                 struct error *err) {
    const char *end = memchr(content.data, '\n', content.size);
    size_t head_size = end ? (size_t)(end - content.data) : 0;
    struct json_object *head = document_parse_json((struct span){content.data, head_size}, err);
    const char *source = copy_member(arena, head, "source");
    const char *lookup = copy_member(arena, head, "lookup");
    const char *id = lookup ? copy_member(arena, head, "object_id") : NULL;
    bool ok = source != NULL &&
              json_member_integer(head, "format") == (id ? NOTICE_FORMAT : WEBHOOK_FORMAT);
    if (ok) {
        size_t size = content.size - head_size - 1;
        *request =
            (struct spooled){.source = source,
                             .scope = copy_member(arena, head, "scope"),
                             .config = copy_member(arena, head, "config"),
                             .tag = copy_member(arena, head, "tag"),
                             .signed_id = copy_member(arena, head, "signed_id"),
                             .notice = {lookup, id, json_member_integer(head, "is_signed") != 0},
                             .received_at = json_member_integer(head, "received_at"),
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
    if (spool_list_like(spool, FILE_PARTIAL_PREFIX "*", &arena, &files, &ignored))
        for (size_t i = 0; i < files.count; i++)
            if (files.items[i].written_at < clock_unix() - ABANDONED_AFTER_S)
                unlink(files.items[i].path);

    struct usage used;
    int fd = counter_file_open(spool->dir, usage_file, COUNTER_FILE_UPDATE, &used, sizeof used);
    if ((used.bytes != 0 || used.unsigned_bytes != 0) &&
        spool_list(spool, &arena, &files, &ignored)) {
        used = (struct usage){0};
        for (size_t i = 0; i < files.count; i++) {
            int64_t space = space_for(files.items[i].size_bytes);
            used.bytes += space;
            if (fnmatch("*" UNSIGNED_SUFFIX, files.items[i].path, 0) == 0)
                used.unsigned_bytes += space;
        }
        counter_file_close(fd, &used, sizeof used);
    } else {
        counter_file_close(fd, NULL, 0);
    }
    arena_free(&arena);
}

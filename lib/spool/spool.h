/* Verified requests and notices that are not certainly committed, one file each.
 *
 * A file is named for its installation, source, signed id and body, so a provider's retries share
 * one. It holds a line of JSON and then the raw body. The line has format, source, signed_id,
 * received_at and sha256 and, since 2.0, scope, config and tag. That of a notice is of format 2,
 * which a release that would take it for a webhook refuses, and adds lookup, object_id and
 * is_signed. */
#ifndef SPOOL_SPOOL_H
#define SPOOL_SPOOL_H

#include "config/config.h"

/* Followed by its tag, the file in which a poller remembers its alerts. */
#define SPOOL_ALERTS_PREFIX ".alerts-"

struct spooled {
    const char *source;
    const char *scope, *config,
        *tag;              /* of the program that wrote it; NULL if that was before 2.0 */
    const char *signed_id; /* may be NULL */
    int64_t received_at;
    struct span body; /* of a notice: empty, unless the whole request waits to be verified */
    struct {
        const char *lookup, *id; /* NULL: it is no notice */
        bool is_signed;
    } notice;
};

/* Returns once the file is durable. Makes the folder if only that is missing. Fails with
 * CAUSE_TOO_LARGE when the spool is at its max_size or, for an unsigned notice, when those have
 * their share: a tenth of that, and 4 MiB at most. */
bool spool_put(const struct spool_config *spool, const struct spooled *request, struct error *err);

struct spool_files {
    struct spool_file {
        const char *path;
        int64_t written_at, size_bytes;
    } * items; /* the oldest first */
    size_t count;
};

/* A missing folder is an empty spool. */
bool spool_list(const struct spool_config *spool, struct arena *arena, struct spool_files *files,
                struct error *err);

/* Likewise for the folder's other files, by a pattern for fnmatch. */
bool spool_list_like(const struct spool_config *spool, const char *pattern, struct arena *arena,
                     struct spool_files *files, struct error *err);

/* CAUSE_NOT_FOUND if another poller has taken the file; CAUSE_INPUT if it is damaged. */
bool spool_read(struct arena *arena, const char *path, struct spooled *request, struct error *err);
bool spool_parse(struct arena *arena, struct span content, struct spooled *request,
                 struct error *err);

bool spool_remove(const char *path, struct error *err);

/* After a drain: removes what crashed writers left half-written, and counts the space in use anew.
 */
void spool_tidy(const struct spool_config *spool);

#endif

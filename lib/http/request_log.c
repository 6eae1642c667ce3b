#include "http/request_log.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/timestamp.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static void add_pair(struct buffer *out, const char *key, const char *value) {
    if (value == NULL)
        return;
    buffer_add_text(out, key);
    text_add_quoted(out, value);
}

/* Opened anew each time, so that the file can be rotated without a signal. */
static bool append(const char *path, struct span line) {
    if (strcmp(path, CONFIG_LOG_STDERR) == 0)
        return file_write_fd(STDERR_FILENO, line);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
    if (fd < 0)
        return false;
    bool ok = file_write_fd(fd, line);
    close(fd);
    return ok;
}

static bool is_routine(struct request_log_line line) {
    return line.status == 200 && !text_equal(line.decision, "unreadable") &&
           !text_equal(line.decision, "wrong_mode");
}

void request_log_write(const struct config *config, struct exchange *exchange,
                       struct request_log_line line) {
    struct buffer out = {0};
    char now[TIMESTAMP_SIZE];
    buffer_add_text(&out, timestamp_format(clock_unix(), now));
    add_pair(&out, " source=", line.source);
    add_pair(&out, " event=", line.event_id);
    add_pair(&out, " type=", line.event_type);
    add_pair(&out, " decision=", line.decision);
    int64_t took_us = clock_us() - exchange->began_us;
    if (line.status != 0)
        buffer_printf(&out, " status=%d ms=%" PRId64 ".%" PRId64, line.status, took_us / 1000,
                      took_us % 1000 / 100);
    add_pair(&out, " cause=", line.cause);
    buffer_add_text(&out, "\n");
    if (config == NULL || config->http.log == NULL || !append(config->http.log, buffer_span(&out)))
        (is_routine(line) ? exchange_log_routine : exchange_log)(exchange, buffer_span(&out));
    buffer_free(&out);
}

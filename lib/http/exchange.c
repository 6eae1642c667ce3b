#include "http/exchange.h"

#include "base/file.h"
#include "http/alarm.h"

#include <string.h>
#include <unistd.h>

/* How much of an oversized body is read and thrown away, so that the 413 gets through. */
enum { CHUNK_BYTES = 16 * 1024, DISCARD_BYTES = 16 * 1024 * 1024 };

const char *exchange_variable(const struct exchange *exchange, const char *name) {
    return FCGX_GetParam(name, exchange->variables);
}

struct headers exchange_headers(const struct exchange *exchange, struct arena *arena) {
    struct headers headers = {0};
    for (char **variable = exchange->variables; *variable != NULL; variable++) {
        const char *name = text_after(*variable, "HTTP_");
        const char *equals = name ? strchr(name, '=') : NULL;
        if (equals != NULL)
            *ARENA_PUSH(arena, headers) =
                (struct header){arena_copy(arena, name, (size_t)(equals - name)), equals + 1};
    }
    return headers;
}

/* 0 at the end, -1 on an error or at the alarm. */
static ssize_t read_some(struct exchange *exchange, char *room) {
    if (exchange->fastcgi == NULL)
        return read(STDIN_FILENO, room, CHUNK_BYTES);
    int got = FCGX_GetStr(room, CHUNK_BYTES, exchange->fastcgi->in);
    return FCGX_GetError(exchange->fastcgi->in) == 0 ? got : -1;
}

bool exchange_read_body(struct exchange *exchange, size_t limit_bytes, struct buffer *body,
                        struct error *err) {
    return exchange_read_body_within(exchange, limit_bytes, BODY_DEADLINE_MS, body, err);
}

bool exchange_read_body_within(struct exchange *exchange, size_t limit_bytes, int deadline_ms,
                               struct buffer *body, struct error *err) {
    const char *length = exchange_variable(exchange, "CONTENT_LENGTH");
    int64_t stated = -1, total = 0; /* a chunked body may have no length */
    if (length != NULL)
        text_to_count(span_of(length), &stated);

    char chunk[CHUNK_BYTES];
    ssize_t got = 0;
    alarm_start(deadline_ms);
    /* CGI promises no end of file after the stated length. */
    while ((exchange->fastcgi != NULL || total != stated) && !alarm_rang() &&
           total <= (int64_t)limit_bytes + DISCARD_BYTES && (got = read_some(exchange, chunk)) > 0)
        if ((total += got) <= (int64_t)limit_bytes)
            buffer_add(body, chunk, (size_t)got);
    exchange->read_all = stated < 0 ? got == 0 && !alarm_rang() : total == stated && got >= 0;
    bool late = alarm_rang();
    alarm_stop();

    if (total > (int64_t)limit_bytes || stated > (int64_t)limit_bytes)
        return FAIL(err, CAUSE_TOO_LARGE, "the body is above the max_body of %zu bytes",
                    limit_bytes);
    if (!exchange->read_all && late)
        return FAIL(err, CAUSE_TOO_SLOW, "the body did not arrive within %d ms", deadline_ms);
    return exchange->read_all ||
           FAIL(err, CAUSE_INCOMPLETE,
                "the body broke off, or is not as long as Content-Length says");
}

bool exchange_write(struct exchange *exchange, struct span bytes) {
    if (exchange->fastcgi == NULL)
        return file_write_fd(STDOUT_FILENO, bytes);
    return FCGX_PutStr(bytes.data, (int)bytes.size, exchange->fastcgi->out) >= 0;
}

void exchange_log(struct exchange *exchange, struct span line) {
    if (exchange->fastcgi == NULL)
        file_write_fd(STDERR_FILENO, line);
    else
        FCGX_PutStr(line.data, (int)line.size, exchange->fastcgi->err);
}

void exchange_log_routine(struct exchange *exchange, struct span line) {
    const char *server = exchange_variable(exchange, "SERVER_SOFTWARE");
    if (server != NULL && text_after(server, "lighttpd") != NULL) /* whose log has no levels */
        exchange_log(exchange, line);
    else if (exchange->fastcgi != NULL)
        file_write_fd(STDERR_FILENO, line);
}

#include "store/connect.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

static const char *const list_keywords[ADDRESS_LISTS] = {"host", "hostaddr", "port"};

/* Unlike text_split, keeps empty entries: they stand for a default. */
static struct words split_list(struct arena *arena, const char *text) {
    struct words list = {0};
    do {
        size_t size = strcspn(text, ",");
        *ARENA_PUSH(arena, list) = arena_copy(arena, text, size);
        text += size;
    } while (*text++ == ',');
    return list;
}

/* An unescaped / or @ ends a password early, and a ; or , separates no settings. libpq then takes
 * the rest for the host, the port or the database, all of which its messages quote. */
static bool may_hold_password(const PQconninfoOption *option) {
    const char *keyword = option->keyword, *value = option->val;
    if (value == NULL || *option->dispchar == '*' || text_equal(keyword, "options"))
        return false;
    if (text_equal(keyword, "port"))
        return value[strspn(value, "0123456789,")] != '\0';
    return strpbrk(value, text_equal(keyword, "user") ? "=:" : "=@") != NULL;
}

bool servers_parse(struct arena *arena, const char *url, struct servers *servers) {
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    if (options == NULL)
        return false;
    *servers = (struct servers){.url = url, .database = "", .count = 1};
    for (const PQconninfoOption *option = options; option->keyword != NULL; option++) {
        servers->is_misread |= may_hold_password(option);
        if (option->val != NULL && text_equal(option->keyword, "dbname"))
            servers->database = arena_text(arena, option->val);
        for (int i = 0; i < ADDRESS_LISTS; i++)
            if (option->val != NULL && strcmp(option->keyword, list_keywords[i]) == 0) {
                servers->lists[i] = split_list(arena, option->val);
                if (servers->lists[i].count > servers->count)
                    servers->count = servers->lists[i].count;
            }
    }
    PQconninfoFree(options);
    return true;
}

bool connection_wait(PGconn *connection, short events, int64_t deadline_ms) {
    struct pollfd socket = {.fd = PQsocket(connection), .events = events};
    int ready;
    do
        ready = poll(&socket, 1, clock_left_ms(deadline_ms));
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

void connection_error(PGconn *connection, struct error *err) {
    const char *message = PQerrorMessage(connection);
    error_set(err, CAUSE_DB_DOWN, "PostgreSQL is unavailable: %.*s", (int)strcspn(message, "\n"),
              message);
}

static void ignore_notice(void *unused, const char *message) {
    (void)unused, (void)message;
}

static PGconn *start(const struct servers *servers, size_t index) {
    /* What follows dbname overrides the url; the url overrides what precedes it. */
    const char *keywords[5 + ADDRESS_LISTS] = {"fallback_application_name", "target_session_attrs",
                                               "dbname", "client_encoding"};
    const char *values[5 + ADDRESS_LISTS] = {"paidonce", servers->count > 1 ? "read-write" : NULL,
                                             servers->url, "UTF8"};
    for (int i = 0; i < ADDRESS_LISTS; i++) {
        struct words list = servers->lists[i];
        keywords[4 + i] = list_keywords[i];
        if (list.count > 1 && index < list.count)
            values[4 + i] =
                list.items[index][0] == '\0' && i == ADDRESS_PORT ? "5432" : list.items[index];
    }
    return memory_must(PQconnectStartParams(keywords, values, true));
}

static PGconn *connect_one(const struct servers *servers, size_t index, int64_t deadline_ms,
                           struct error *err) {
    PGconn *connection = start(servers, index);
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    PostgresPollingStatusType status =
        PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    while (status != PGRES_POLLING_OK && status != PGRES_POLLING_FAILED &&
           connection_wait(connection, status == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                           deadline_ms))
        status = PQconnectPoll(connection);

    if (status == PGRES_POLLING_OK && PQsetnonblocking(connection, true) == 0)
        return connection;
    if (servers->is_misread)
        error_set(err, CAUSE_DB_DOWN,
                  "PostgreSQL is unavailable, and [database] url seems to be misspelled: in a "
                  "password, write / as %%2F, @ as %%40 and %% as %%25");
    else if (status == PGRES_POLLING_FAILED)
        connection_error(connection, err);
    else
        error_set(err, CAUSE_DB_TIMEOUT, "PostgreSQL did not accept a connection in time");
    PQfinish(connection);
    return NULL;
}

/* Without blocking, libpq never gives up on a silent host, so each gets its share of the time. */
PGconn *servers_connect(struct servers *servers, int64_t deadline_ms, struct error *err) {
    for (size_t left = servers->count; left > 0; left--) {
        int64_t share_ms = clock_left_ms(deadline_ms) / (int64_t)left;
        PGconn *connection = connect_one(servers, servers->first, clock_ms() + share_ms, err);
        if (connection != NULL)
            return connection;
        servers->first = (servers->first + 1) % servers->count;
    }
    return NULL;
}

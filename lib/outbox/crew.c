#include "outbox/crew.h"

#include "outbox/queue.h"
#include "process/child.h"

#include <signal.h>

void crew_reap(struct crew *crew, void (*complain)(const struct error *err)) {
    struct error err;
    bool ok;
    for (pid_t ended; (ended = child_reap(&ok, &err)) != 0;) {
        crew->failed |= !ok;
        if (err.cause != CAUSE_NONE)
            complain(&err);
        if (ended == crew->chores)
            crew->chores = 0;
        for (int64_t i = 0; i < crew->worker_count; i++)
            if (crew->workers[i] == ended)
                crew->workers[i] = crew->workers[--crew->worker_count];
    }
}

bool crew_hire(struct crew *crew, struct db *db, struct worker_orders *orders, struct error *err) {
    int64_t room = orders->config->outbox.concurrency - crew->worker_count, ready;
    if (!queue_survey(db, orders->poller, room > 0 ? room : 0, &ready, err))
        return false;
    for (; room > 0 && ready > 0; room--, ready--) {
        pid_t worker = child_start(worker_run, orders, err);
        if (worker == 0) /* a host's limit on processes: those that run will get through the jobs */
            return crew->worker_count > 0;
        crew->workers[crew->worker_count++] = worker;
    }
    return true;
}

void crew_dismiss(const struct crew *crew) {
    for (int64_t i = 0; i < crew->worker_count; i++)
        kill(crew->workers[i], SIGTERM);
    if (crew->chores != 0)
        kill(crew->chores, SIGTERM);
}

bool crew_is_gone(const struct crew *crew) {
    return crew->worker_count == 0 && crew->chores == 0;
}

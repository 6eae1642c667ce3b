#include "process/supervisor.h"

#include "base/clock.h"
#include "process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOOK_MS = 100, RESTART_PAUSE_MS = 1000, GETTING_GOING_MS = 3000, CANNOT_RUN = 127 };

/* A group of its own keeps the terminal's Ctrl-C from it, so that the order of stopping holds. */
static _Noreturn void become(const struct service *service, pid_t parent, const sigset_t *mask) {
    setpgid(0, 0);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent)
        _exit(CANNOT_RUN);
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGTTOU, SIG_IGN);
    sigprocmask(SIG_SETMASK, mask, NULL);
    dup2(service->listener >= 0 ? service->listener : open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execv(service->argv[0], (char *const *)service->argv);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", service->argv[0], strerror(errno));
    _exit(CANNOT_RUN);
}

/* Signals wait until the child has shed our handlers, which would swallow them. */
static void start(struct service *service) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        become(service, parent, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    service->pid = child > 0 ? child : 0;
    service->started_ms = clock_ms();
    service->starts++;
}

static void start_missing(struct services services) {
    for (struct service *each = services.items; each < services.items + services.count; each++)
        if (each->pid == 0 &&
            (each->starts == 0 || clock_ms() >= each->started_ms + RESTART_PAUSE_MS))
            start(each);
}

/* A service that has ended, or NULL. As a container's first process, this also reaps orphans. */
static struct service *reap(struct services services, int *status) {
    for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;)
        for (struct service *each = services.items; each < services.items + services.count; each++)
            if (each->pid == ended) {
                each->pid = 0;
                return each;
            }
    return NULL;
}

static bool note_endings(struct services services, void (*report)(const struct error *),
                         struct error *err) {
    int status;
    for (const struct service *ended; (ended = reap(services, &status)) != NULL;) {
        if (WIFEXITED(status) && WEXITSTATUS(status) != 0 && ended->starts == 1 &&
            clock_ms() < ended->started_ms + GETTING_GOING_MS)
            return FAIL(err, CAUSE_SYSTEM, "%s could not start; see its message above",
                        ended->argv[0]);
        struct error news;
        error_set(&news, CAUSE_SYSTEM, "%s ended with %s %d, and is started again", ended->argv[0],
                  WIFEXITED(status) ? "status" : "signal",
                  WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
        report(&news);
    }
    return true;
}

/* Returns how many of those that stop last, or of the others, still run. A signal of 0 is none. */
static size_t signal_running(struct services services, bool last, bool sends) {
    size_t running = 0;
    for (struct service *each = services.items; each < services.items + services.count; each++)
        if (each->pid != 0 && each->stops_last == last) {
            kill(each->pid, sends ? each->stop_signal : 0);
            running++;
        }
    return running;
}

static void stop(struct services services, bool last) {
    for (bool is_first = true; signal_running(services, last, is_first) > 0; is_first = false) {
        child_await(LOOK_MS);
        while (reap(services, &(int){0}) != NULL)
            continue;
    }
}

bool supervisor_run(struct services services, void (*report)(const struct error *err),
                    struct error *err) {
    bool ok = true;
    while (ok && !process_stopping()) {
        start_missing(services);
        child_await(LOOK_MS);
        ok = process_stopping() || note_endings(services, report, err);
    }
    stop(services, false);
    stop(services, true);
    return ok;
}

#include "process/child.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t stopping, child_ended;
static pid_t parent;

static void note(int signal) {
    if (signal == SIGCHLD)
        child_ended = true;
    else
        stopping = true;
}

void process_catch_signals(void) {
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};
    for (size_t i = 0; i < COUNT(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        if (signals[i] != SIGHUP || before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(signals[i], &(struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART},
                      NULL);
    }
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

bool process_stopping(void) {
    return stopping || (parent != 0 && getppid() != parent);
}

void process_stop_abruptly(void) {
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

pid_t child_start(bool (*work)(void *user), void *user, struct error *err) {
    pid_t self = getpid(), child = fork();
    if (child == 0) {
        parent = self;
        exit(work(user) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (child < 0)
        error_set(err, CAUSE_SYSTEM, "cannot start a process: %s", strerror(errno));
    return child < 0 ? 0 : child;
}

pid_t child_reap(bool *ok, struct error *err) {
    int status;
    pid_t child = waitpid(-1, &status, WNOHANG);
    if (child <= 0)
        return 0;
    *err = (struct error){0};
    *ok = WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == EXIT_SUCCESS;
    if (!*ok && WIFSIGNALED(status))
        error_set(err, CAUSE_SYSTEM, "one of its processes was ended by signal %d",
                  WTERMSIG(status));
    return child;
}

void child_await(int64_t timeout_ms) {
    if (!child_ended)
        clock_sleep_ms(timeout_ms);
    child_ended = false;
}

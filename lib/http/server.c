#include "http/server.h"

#include "base/clock.h"
#include "http/alarm.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LISTENER_FD = 0, IDLE_US = 20000, LINGER_MS = 200, PAUSE_MS = 50 };

extern char **environ;

static volatile sig_atomic_t stopping;
static int not_a_socket = -1;

enum server_kind server_kind(void) {
    int listening = 0;
    getsockopt(LISTENER_FD, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening});
    return listening ? SERVER_FASTCGI : getenv("GATEWAY_INTERFACE") ? SERVER_CGI : SERVER_NONE;
}

/* Takes the listener away. An accept that is waiting, or about to, then fails; every other call is
 * restarted, so a request under way never notices. */
static void stop(int signal) {
    (void)signal;
    stopping = true;
    dup2(not_a_socket, LISTENER_FD);
}

static void finish(struct exchange *exchange) {
    FCGX_Request *request = exchange->fastcgi;
    request->keepConnection = false; /* a kept connection would pin this worker */
    if (exchange->read_all) {
        FCGX_Detach(request); /* close at once, as nothing is left unread */
        FCGX_Finish_r(request);
        return;
    }
    /* libfcgi reads on until the server closes, which a slow sender could draw out for ever. */
    alarm_start(LINGER_MS);
    FCGX_Finish_r(request);
    alarm_stop();
}

static void serve_fastcgi(void (*answer)(void *, struct exchange *), void *user) {
    not_a_socket = open("/", O_RDONLY | O_CLOEXEC);
    struct sigaction on_stop = {.sa_handler = stop, .sa_flags = SA_RESTART};
    static const int stop_signals[] = {SIGTERM, SIGINT, SIGUSR1};
    for (size_t i = 0; i < COUNT(stop_signals); i++)
        sigaction(stop_signals[i], &on_stop, NULL); /* before FCGX_Init, which then leaves them */

    static FCGX_Request request;
    if (FCGX_Init() != 0 || FCGX_InitRequest(&request, LISTENER_FD, 0) != 0)
        abort();
    while (!stopping) {
        int64_t idle_since_us = clock_us();
        if (FCGX_Accept_r(&request) < 0) {
            if (!stopping)
                clock_sleep_ms(PAUSE_MS); /* out of descriptors, say */
            continue;
        }
        struct exchange exchange = {
            .variables = request.envp, .fastcgi = &request, .began_us = clock_us()};
        exchange.queued = exchange.began_us - idle_since_us < IDLE_US;
        answer(user, &exchange);
        finish(&exchange);
    }
    close(not_a_socket);
}

void server_run(void (*answer)(void *user, struct exchange *exchange), void *user) {
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    if (server_kind() == SERVER_FASTCGI) {
        serve_fastcgi(answer, user);
        return;
    }
    /* The one request ends within seconds anyway. */
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    answer(user, &(struct exchange){.variables = environ, .began_us = clock_us()});
    close(STDOUT_FILENO); /* so that the answer does not wait for the process to end */
}

#include "http/alarm.h"

#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

enum { REPEAT_US = 20000 };

static volatile sig_atomic_t rang;

static void ring(int signal) {
    (void)signal;
    rang = true;
}

void alarm_start(int after_ms) {
    static bool installed;
    if (!installed) /* without SA_RESTART, which is the point */
        installed = sigaction(SIGALRM, &(struct sigaction){.sa_handler = ring}, NULL) == 0;
    rang = false;
    struct itimerval timer = {.it_value = {after_ms / 1000, after_ms % 1000 * 1000},
                              .it_interval = {0, REPEAT_US}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

bool alarm_rang(void) {
    return rang;
}

void alarm_stop(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

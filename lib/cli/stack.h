/* What `paidonce serve` runs: lighttpd, the responders, the console and the poller. */
#ifndef CLI_STACK_H
#define CLI_STACK_H

#include "config/config.h"
#include "process/supervisor.h"

struct stack_options {
    const char *address; /* HOST:PORT */
    int64_t workers;
    bool has_poller;
};

/* Set the first two, and zero the rest. */
struct stack {
    struct arena *arena;
    const struct config *config;

    const char *folder; /* private, for the sockets and lighttpd's files */
    struct services services;
};

/* Finds the programs and opens their sockets, but starts nothing. Call stack_close either way. */
bool stack_prepare(struct stack *stack, struct stack_options options, struct error *err);
void stack_close(struct stack *stack);

#endif

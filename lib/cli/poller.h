/* paidonce-outbox: the chores and the jobs. */
#ifndef CLI_POLLER_H
#define CLI_POLLER_H

/* Returns the exit status. */
int poller_main(char **argv);

#endif

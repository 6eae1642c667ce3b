/* The command line of paidonce-outbox. */
#ifndef CLI_OUTBOX_H
#define CLI_OUTBOX_H

/* Returns the exit status. */
int outbox_main(char **argv);

#endif

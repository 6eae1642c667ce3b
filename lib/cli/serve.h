/* The main function of a program that runs under a web server. */
#ifndef CLI_SERVE_H
#define CLI_SERVE_H

#include "cli/arguments.h"
#include "http/site.h"

/* Reads the command line unless a sender could have written it, checks the configuration, and
 * answers requests until told to stop. Returns the exit status. */
int serve_main(char **argv, const struct usage *usage, struct site *site,
               void (*answer)(void *user, struct exchange *exchange), void *user);

#endif

/* The page with the URLs to register, and what `paidonce check` finds. */
#ifndef CONSOLE_SETUP_H
#define CONSOLE_SETUP_H

#include "console/visit.h"

bool setup_read(struct visit *visit, struct error *err);

/* Adds `findings`: the failures that the page would show. */
void setup_add_failures(struct visit *visit);

#endif

/* The page with the URLs to register, and what `paidonce check` finds. */
#ifndef CONSOLE_SETUP_H
#define CONSOLE_SETUP_H

#include "console/visit.h"

bool setup_read(struct visit *visit, struct error *err);

#endif

/* The page of whatever has an id, or an id like it. */
#ifndef CONSOLE_SEARCH_H
#define CONSOLE_SEARCH_H

#include "console/visit.h"

bool search_read(struct visit *visit, struct error *err);

#endif

/* What a page offers to do about the things that it lists. */
#ifndef CONSOLE_ITEMS_H
#define CONSOLE_ITEMS_H

#include "console/visit.h"

/* Marks the rows of `attention` and `timeline` with the actions that fit them. Where there are
 * forms, their text loses its commands. */
void items_mark(struct visit *visit);

#endif

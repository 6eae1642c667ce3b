/* The way in for what waits in the spool. */
#ifndef INTAKE_DRAIN_H
#define INTAKE_DRAIN_H

#include "intake/keep.h"

/* Applies a spool file, without looking at signature or clock again, and removes it. A file that
 * fails stays, and so does one of another installation. */
bool drain_file(struct intake intake, const char *path, struct error *err);

#endif

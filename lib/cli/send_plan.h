/* What the flags of `paidonce send` ask to be told. */
#ifndef CLI_SEND_PLAN_H
#define CLI_SEND_PLAN_H

#include "cli/command.h"
#include "sample/sample.h"

/* At least one sample, in the order in which they are sent. */
bool send_plan(const struct invocation *call, const struct source *source, struct samples *samples,
               struct error *err);

#endif

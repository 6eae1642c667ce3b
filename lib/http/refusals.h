/* Counts the requests that are refused, and says which of them to log. */
#ifndef HTTP_REFUSALS_H
#define HTTP_REFUSALS_H

#include "http/request_log.h"

/* Counts the refusal that the line tells of. Returns false if it is not to be logged, so that a
 * flood cannot fill the log; the last line before that says so. `config` may be NULL. */
bool refusals_count(const struct config *config, const struct exchange *exchange,
                    struct arena *arena, struct request_log_line *line);

/* A request has come for a name that is no source. If it has the signature header of one that is,
 * its provider is most likely using a wrong URL, so it counts against that source too. */
void refusals_count_astray(const struct config *config, struct headers headers);

#endif

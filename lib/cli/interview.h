/* Getting a value from its flag or, on a terminal, by asking. */
#ifndef CLI_INTERVIEW_H
#define CLI_INTERVIEW_H

#include "cli/command.h"

/* Whether there is a person to ask. */
bool interview_is_live(const struct invocation *call);

/* The flag's value, else the answer, else `proposal`, which may be NULL. Without a `question`,
 * nothing is asked. */
const char *interview_answer(const struct invocation *call, const char *flag, const char *question,
                             const char *proposal);
/* Likewise, but "none" gives NULL. */
const char *interview_ask(const struct invocation *call, const char *flag, const char *question,
                          const char *proposal);

/* After an answer has failed with `err`: says so and returns true, if the person can give another.
 * That is not so for the value of a flag. */
bool interview_again(const struct invocation *call, const char *flag, const struct error *err);

/* The content of the file that the flag names ("-" is standard input), else an answer that is not
 * echoed, else NULL. */
bool interview_secret(const struct invocation *call, const char *flag, const char *question,
                      const char **secret, struct error *err);

#endif

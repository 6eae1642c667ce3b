/* Command lines, read by a table that also writes the help. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>

/* A table of these ends in a row without a name. */
struct flag {
    const char *name;  /* without the dashes; public: never renamed */
    const char *value; /* what the help calls its value; NULL if it takes none */
    const char *help;
};

struct usage {
    const char *name;     /* as typed */
    const char *operands; /* as the help shows them */
    size_t least, most;   /* operands */
    const char *summary;
    const struct flag *flags; /* besides --config, --help and --version; may be NULL */
    const char *examples;     /* lines that each end in a newline */
};

struct arguments {
    struct words operands;
    struct {
        struct given_flag {
            const char *name, *value;
        } * items;
        size_t count;
    } flags;
};

/* Reads `words`, which end in NULL. Flags may stand anywhere before a "--". With --help or
 * --version the operands are not counted. Fails with CAUSE_USAGE. */
bool arguments_parse(struct arena *arena, const struct usage *usage, char *const *words,
                     struct arguments *arguments, struct error *err);

/* The flag's last value, "" if it takes none, or NULL if it was not given. */
const char *arguments_flag(const struct arguments *arguments, const char *name);

/* NULL past the last. */
const char *arguments_operand(const struct arguments *arguments, size_t index);

/* Prints the help or the version if one was asked for, and says whether it did. `program` goes
 * before the usage's name, and may be NULL. */
bool arguments_explain(const struct arguments *arguments, const char *program,
                       const struct usage *usage);

#endif

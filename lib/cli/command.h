/* The subcommands of `paidonce`. Each is a file NAME.c in commands/ that defines
 * `const struct command command_NAME`; the build lists them. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/arguments.h"
#include "config/config.h"
#include "store/db.h"

struct invocation {
    const char *program; /* argv[0] */
    struct arena *arena; /* freed after the command */
    struct arguments arguments;
    struct config *config; /* NULL for NEEDS_NOTHING */
    struct db *db;         /* likewise; it connects only if it is used */
};

enum command_needs {
    NEEDS_NOTHING,
    NEEDS_CONFIG, /* without its secrets */
    NEEDS_SECRETS,
    NEEDS_ANY_SECRETS, /* whatever mode they are for */
};

/* The headings of the help. */
enum command_group { GROUP_SETUP, GROUP_LOOK, GROUP_MEND, GROUP_COUNT };

struct command {
    struct usage usage;
    enum command_group group;
    enum command_needs needs;
    /* Results go to stdout. To exit 1 without a message, return false and leave `err` alone. */
    bool (*run)(struct invocation *call, struct error *err);
};

/* Returns the exit status. */
int command_main(char **argv);

/* Shorthand for the arguments_ functions. */
const char *command_flag(const struct invocation *call, const char *name);
const char *command_operand(const struct invocation *call, size_t index);

/* The source that the first operand names, or NULL with CAUSE_USAGE. */
const struct source *command_source(const struct invocation *call, struct error *err);

/* Standard input, up to max_body, in the arena. */
bool command_body(const struct invocation *call, struct span *body, struct error *err);

/* A flag's time or date (UTC unless it says otherwise) as RFC 3339; NULL if it was not given. */
bool command_time(const struct invocation *call, const char *flag, const char **time,
                  struct error *err);

/* --topic, which may have wildcards; NULL if it was not given. */
bool command_topic(const struct invocation *call, const char **topic, struct error *err);

/* Prints a query's rows as a table or, with --json, as a line of JSON each. */
bool command_list(const struct invocation *call, const char *sql, struct db_args args,
                  const char *if_none, struct error *err);
/* Prints it through that template of lib/report or, with --json, as it is. */
struct json_object;
void command_print(const struct invocation *call, const char *template, struct json_object *data);

#endif

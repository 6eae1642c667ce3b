#include "cli/command.h"

#include "base/file.h"
#include "base/timestamp.h"
#include "base/version.h"
#include "cli/exit.h"
#include "config/locate.h"
#include "report/output.h"
#include "report/table.h"
#include "report/template.h"

#include <string.h>
#include <unistd.h>

#define DECLARE(name) extern const struct command command_##name;
#define ADDRESS(name) &command_##name,
#include "commands.inc"
EACH_COMMAND(DECLARE)
static const struct command *const commands[] = {EACH_COMMAND(ADDRESS)};

const char *command_flag(const struct invocation *call, const char *name) {
    return arguments_flag(&call->arguments, name);
}

const char *command_operand(const struct invocation *call, size_t index) {
    return arguments_operand(&call->arguments, index);
}

const struct source *command_source(const struct invocation *call, struct error *err) {
    const struct source *source = config_source(call->config, command_operand(call, 0));
    if (source == NULL)
        error_set(err, CAUSE_USAGE, "%s has no [source %s]", call->config->path,
                  command_operand(call, 0));
    return source;
}

bool command_body(const struct invocation *call, struct span *body, struct error *err) {
    struct buffer input = {0};
    bool ok = file_read_fd(STDIN_FILENO, (size_t)call->config->http.max_body_bytes, &input, err);
    if (!ok)
        error_wrap(err, "the body on standard input");
    *body = buffer_finish(call->arena, &input);
    return ok;
}

bool command_time(const struct invocation *call, const char *flag, const char **time,
                  struct error *err) {
    const char *text = command_flag(call, flag);
    int64_t unix_s;
    *time = NULL;
    if (text == NULL)
        return true;
    /* 2026 or 20260131 would pass for seconds, and mean a day in 1970. */
    if (!timestamp_parse(text, &unix_s) || (strlen(text) < 10 && unix_s != 0))
        return FAIL(err, CAUSE_USAGE, "--%s takes a time such as 2026-01-31 or 2026-01-31T12:00Z",
                    flag);
    *time = timestamp_format(unix_s, arena_alloc(call->arena, TIMESTAMP_SIZE));
    return true;
}

bool command_topic(const struct invocation *call, const char **topic, struct error *err) {
    *topic = command_flag(call, "topic");
    if (*topic == NULL || topic_pattern_read(call->arena, topic, err))
        return true;
    error_wrap(err, "--topic");
    err->cause = CAUSE_USAGE;
    return false;
}

bool command_list(const struct invocation *call, const char *sql, struct db_args args,
                  const char *if_none, struct error *err) {
    if (command_flag(call, "json") != NULL)
        return output_query(call->db, sql, args,
                            (struct output){OUTPUT_JSON_LINES, output_to_file, stdout}, err);
    struct rows *rows = db_query(call->db, sql, args, err);
    if (rows == NULL)
        return false;
    table_print(stdout, rows);
    if (rows_count(rows) == 0)
        puts(if_none);
    rows_free(rows);
    return true;
}

void command_print(const struct invocation *call, const char *template, struct json_object *data) {
    if (command_flag(call, "json") != NULL)
        puts(json_finish(call->arena, json_object_get(data)));
    else
        template_print(template, data);
}

/* The manual page and the completion find a command by the two spaces after its name. */
static void print_overview(FILE *out) {
    static const char *const headings[GROUP_COUNT] = {"Set up and try out", "Look", "Put right"};
    fputs("Usage: paidonce COMMAND [OPTION]... [OPERAND]...\n"
          "Makes each payment that a webhook reports count exactly once.\n",
          out);
    for (size_t group = 0; group < GROUP_COUNT; group++) {
        fprintf(out, "\n%s:\n", headings[group]);
        for (size_t i = 0; i < COUNT(commands); i++)
            if (commands[i]->group == group)
                fprintf(out, "  %-13s  %.*s\n", commands[i]->usage.name,
                        (int)strcspn(commands[i]->usage.summary, "\n"), commands[i]->usage.summary);
    }
    fputs("\nExamples:\n  paidonce migrate\n  paidonce show A-1001\n  paidonce show --help\n", out);
}

static bool run(const struct command *command, struct invocation *call, struct error *err) {
    if (command->needs != NEEDS_NOTHING) {
        const char *path =
            config_locate(call->arena, command_flag(call, "config"), call->program, err);
        enum config_use use = command->needs == NEEDS_SECRETS       ? CONFIG_WITH_SECRETS
                              : command->needs == NEEDS_ANY_SECRETS ? CONFIG_WITH_ANY_SECRETS
                                                                    : CONFIG_WITHOUT_SECRETS;
        call->db = path ? db_open_configured(path, use, &call->config, NULL, err) : NULL;
    }
    bool ok = (command->needs == NEEDS_NOTHING || call->db != NULL) && command->run(call, err);
    db_close(call->db);
    config_free(call->config);
    return ok;
}

/* Takes the command's name out of argv, where a --config may stand before it. */
static const char *take_name(char **argv) {
    char **name = argv + 1;
    if (text_equal(*name, "--config") && name[1] != NULL)
        name += 2;
    else if (*name != NULL && text_after(*name, "--config=") != NULL)
        name += 1;
    const char *taken = *name;
    for (; *name != NULL; name++)
        name[0] = name[1];
    return taken;
}

static bool dispatch(char **argv, struct arena *arena, struct error *err) {
    const char *name = take_name(argv);
    if (name == NULL) {
        print_overview(stderr);
        return FAIL(err, CAUSE_USAGE, "name a command");
    }
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help")) {
        print_overview(stdout);
        return true;
    }
    if (text_equal(name, "--version"))
        return puts("paidonce " PAIDONCE_VERSION) >= 0;
    for (size_t i = 0; i < COUNT(commands); i++) {
        const struct usage *usage = &commands[i]->usage;
        struct invocation call = {.program = argv[0], .arena = arena};
        if (strcmp(usage->name, name) == 0)
            return arguments_parse(arena, usage, argv + 1, &call.arguments, err) &&
                   (arguments_explain(&call.arguments, "paidonce", usage) ||
                    run(commands[i], &call, err));
    }
    return FAIL(err, CAUSE_USAGE, "unknown command %s", name);
}

int command_main(char **argv) {
    struct arena arena = {0};
    struct error err = {0};
    bool ok = dispatch(argv, &arena, &err);
    arena_free(&arena);
    return (int)exit_status("paidonce", ok, &err);
}

#include "cli/command.h"

static bool list(struct arena *arena, struct error *err) {
    for (const struct embedded_file *file = builtin_providers; file->name != NULL; file++) {
        struct provider provider;
        if (!provider_parse_builtin(arena, file, &provider, err))
            return false;
        printf("%-18s %s\n", file->name, provider.title);
    }
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    const char *name = command_operand(call, 0);
    if (name == NULL)
        return list(call->arena, err);
    const struct embedded_file *file = provider_builtin(name);
    if (file == NULL)
        return FAIL(err, CAUSE_USAGE,
                    "%s is not built in; `paidonce providers` lists those that are", name);
    fputs(file->text, stdout);
    return true;
}

const struct command command_providers = {
    .usage = {.name = "providers",
              .operands = "[NAME]",
              .most = 1,
              .summary = "List the built-in providers, or print the file of one.",
              .examples = "paidonce providers\npaidonce providers paddle > my-provider.ini\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_NOTHING,
    .run = run,
};

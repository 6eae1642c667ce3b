#include "cli/arguments.h"

#include "base/version.h"

#include <string.h>

static const struct flag common_flags[] = {
    {"config", "FILE", "the configuration, if not $PAIDONCE_CONFIG or the nearest paidonce.ini"},
    {"help", NULL, "print this help"},
    {"version", NULL, "print the version"},
    {0},
};

static const struct flag *find_flag(const struct flag *table, struct span name) {
    for (const struct flag *flag = table; flag != NULL && flag->name != NULL; flag++)
        if (strlen(flag->name) == name.size && memcmp(flag->name, name.data, name.size) == 0)
            return flag;
    return NULL;
}

/* Reads the flag at *words, and steps onto its value if that is the next word. */
static bool read_flag(const struct usage *usage, char *const **words, struct given_flag *given,
                      struct error *err) {
    const char *word = strcmp(**words, "-h") == 0 ? "--help" : **words;
    struct span name = {word + 2, strcspn(word + 2, "=")};
    const struct flag *flag = find_flag(usage->flags, name);
    flag = flag ? flag : find_flag(common_flags, name);
    if (flag == NULL || word[1] != '-')
        return FAIL(err, CAUSE_USAGE, "unknown option %.*s", (int)name.size + 2, word);
    const char *attached = name.data[name.size] == '=' ? name.data + name.size + 1 : NULL;
    if (flag->value == NULL && attached != NULL)
        return FAIL(err, CAUSE_USAGE, "--%s takes no value", flag->name);
    if (flag->value != NULL && attached == NULL && (*words)[1] == NULL)
        return FAIL(err, CAUSE_USAGE, "--%s needs a value: %s", flag->name, flag->value);
    *given = (struct given_flag){flag->name, attached ? attached : flag->value ? *++*words : ""};
    return true;
}

bool arguments_parse(struct arena *arena, const struct usage *usage, char *const *words,
                     struct arguments *arguments, struct error *err) {
    *arguments = (struct arguments){0};
    for (bool only_operands = false; *words != NULL; words++)
        if (only_operands || **words != '-' || (*words)[1] == '\0')
            *ARENA_PUSH(arena, arguments->operands) = *words;
        else if (strcmp(*words, "--") == 0)
            only_operands = true;
        else if (!read_flag(usage, &words, ARENA_PUSH(arena, arguments->flags), err))
            return false;
    size_t count = arguments->operands.count;
    return (count >= usage->least && count <= usage->most) || arguments_flag(arguments, "help") ||
           arguments_flag(arguments, "version") ||
           FAIL(err, CAUSE_USAGE, "%s takes %s", usage->name,
                usage->most > 0 ? usage->operands : "no operands");
}

const char *arguments_flag(const struct arguments *arguments, const char *name) {
    for (size_t i = arguments->flags.count; i-- > 0;)
        if (strcmp(arguments->flags.items[i].name, name) == 0)
            return arguments->flags.items[i].value;
    return NULL;
}

const char *arguments_operand(const struct arguments *arguments, size_t index) {
    return index < arguments->operands.count ? arguments->operands.items[index] : NULL;
}

static void print_flags(const struct flag *table) {
    for (const struct flag *flag = table; flag != NULL && flag->name != NULL; flag++) {
        int width = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s%s\n", width < 26 ? 26 - width : 2, "", flag->help);
    }
}

bool arguments_explain(const struct arguments *arguments, const char *program,
                       const struct usage *usage) {
    if (arguments_flag(arguments, "version") != NULL) {
        printf("%s %s\n", program ? program : usage->name, PAIDONCE_VERSION);
        return true;
    }
    if (arguments_flag(arguments, "help") == NULL)
        return false;
    printf("Usage: %s%s%s [OPTION]...%s%s\n%s\n\nOptions:\n", program ? program : "",
           program ? " " : "", usage->name, usage->most > 0 ? " " : "",
           usage->most > 0 ? usage->operands : "", usage->summary);
    print_flags(usage->flags);
    print_flags(common_flags);
    puts("\nExamples:");
    for (const char *line = usage->examples; *line != '\0'; line = strchr(line, '\n') + 1)
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
    return true;
}

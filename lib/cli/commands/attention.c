#include "cli/command.h"
#include "report/output.h"
#include "report/query.h"
#include "report/table.h"

static void print_part(const struct rows *rows, const char *label, const char *column) {
    if (rows_text(rows, 0, column) != NULL) {
        fputs(label, stdout);
        table_print_text(stdout, rows_text(rows, 0, column));
    }
}

static bool print_item(void *any, const struct rows *rows, struct error *err) {
    (void)err;
    if (rows_count(rows) == 0) {
        if (!*(bool *)any)
            puts("Nothing needs attention.");
        return true;
    }
    print_part(rows, *(bool *)any ? "\n" : "", "id");
    print_part(rows, "  ", "reason");
    print_part(rows, "  since ", "since");
    print_part(rows, "  source ", "source");
    print_part(rows, "  order ", "order_id");
    print_part(rows, "  payment ", "payment_id");
    print_part(rows, "  event ", "event_id");
    print_part(rows, "\n    ", "cause");
    print_part(rows, "\n    ", "effect");
    print_part(rows, "\n    $ ", "remedy");
    putchar('\n');
    *(bool *)any = true;
    return true;
}

static bool run(struct invocation *call, struct error *err) {
    if (command_flag(call, "json") != NULL)
        return output_query(call->db, query_text("attention"), DB_ARGS(NULL, NULL, NULL, NULL),
                            (struct output){OUTPUT_JSON_LINES, output_to_file, stdout}, err);
    return db_stream(call->db, query_text("attention"), DB_ARGS(NULL, NULL, NULL, NULL), print_item,
                     &(bool){false}, err);
}

const struct command command_attention = {
    .usage = {.name = "attention",
              .summary =
                  "List what needs a person, with its cause and the command that resolves it.\n"
                  "Any item can also be closed with `paidonce resolve`.",
              .flags = (const struct flag[]){{"json", NULL, "a line of JSON per item"}, {0}},
              .examples = "paidonce attention\n"},
    .group = GROUP_LOOK,
    .needs = NEEDS_CONFIG,
    .run = run,
};

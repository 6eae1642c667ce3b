#include "operations/finding.h"

#include "report/table.h"

#include <stdarg.h>

enum { TEXT_BYTES = 1024 };

void findings_add(struct findings *findings, enum level level, const char *name, const char *remedy,
                  const char *format, ...) {
    struct arena *arena = findings->arena;
    char *text = arena_alloc(arena, TEXT_BYTES);
    va_list args;
    va_start(args, format);
    vsnprintf(text, TEXT_BYTES, format, args);
    va_end(args);
    *ARENA_PUSH(arena, *findings) = (struct finding){
        level, arena_text(arena, name), text, level == LEVEL_OK ? NULL : arena_text(arena, remedy)};
}

bool findings_print(const struct findings *findings) {
    static const char *const labels[] = {"ok", "WARN", "FAIL"};
    bool ok = true;
    for (const struct finding *finding = findings->items;
         finding < findings->items + findings->count; finding++) {
        printf("%-4s %s: ", labels[finding->level], finding->name);
        table_print_text(stdout, finding->text);
        if (finding->remedy != NULL) {
            fputs("\n     Remedy: ", stdout);
            table_print_text(stdout, finding->remedy);
        }
        putchar('\n');
        ok = ok && finding->level != LEVEL_FAILURE;
    }
    return ok;
}

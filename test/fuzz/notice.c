/* A query, a NUL and a body, as a notice of each built-in provider. An id that passes must be one
 * that can be stored, logged and asked for. */
#include "fuzz.h"
#include "rules/provider.h"

static struct arena lasting;
static struct {
    struct provider *items;
    size_t count;
} providers;

static void check_id(const char *id) {
    assert(text_is_utf8(span_of(id)) && strlen(id) <= ID_BYTES && id[strspn(id, ".")] != '\0' &&
           strpbrk(id, "\r\n\x1b") == NULL);
}

static void fuzz(struct arena *arena, struct span input) {
    struct error err;
    while (builtin_providers[providers.count].name != NULL) {
        const struct embedded_file *file = &builtin_providers[providers.count];
        provider_parse_builtin(&lasting, file, ARENA_PUSH(&lasting, providers), &err);
    }
    const char *query = fuzz_take(&input);
    for (size_t i = 0; i < 2 * providers.count; i++) {
        struct notice notice;
        struct notice_request request = {input, query, .is_signed = i % 2};
        bool ok = notice_read(arena, providers.items[i / 2].notices, request, &notice, &err);
        assert(ok || notice.id == NULL);
        if (notice.id != NULL)
            check_id(notice.id);
    }
}

#include "rules/answer.h"

#include "base/encoding.h"

#include <string.h>

/* Only {/pointer} is filled in, so that JSON needs no escapes. */
static bool read_body(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    struct signed_text *body = target;
    *body = (struct signed_text){0};
    for (const char *open; (open = strstr(value, "{/")) != NULL;) {
        const char *close = strchr(open, '}');
        if (close == NULL)
            return FAIL(err, CAUSE_CONFIG, "a {/ is never closed");
        *ARENA_PUSH(context->arena, *body) =
            (struct signed_part){.text = arena_copy(context->arena, value, (size_t)(open - value))};
        *ARENA_PUSH(context->arena, *body) = (struct signed_part){
            .kind = PART_FIELD,
            .text = arena_copy(context->arena, open + 1, (size_t)(close - open - 1))};
        value = close + 1;
    }
    if (*value != '\0')
        *ARENA_PUSH(context->arena, *body) = (struct signed_part){.text = value};
    return true;
}

#define AT(member) offsetof(struct answer, member)
static const struct setting settings[] = {
    {"body", read_body, AT(body), "OK{/id}", SETTING_MAY_BE_EMPTY | SETTING_FREE_TEXT},
    {"content_type", setting_text, AT(content_type), "application/json", 0},
    {0},
};

bool answer_read(const struct settings_context *context, const struct ini_section *section,
                 struct answer *answer, struct error *err) {
    answer->content_type = answer->content_type ? answer->content_type : "text/plain";
    return settings_apply(context, section, settings, answer, err);
}

const char *answer_make(struct arena *arena, const struct answer *answer, enum body_format format,
                        struct span request) {
    struct document document = {0};
    if (signed_text_find(answer->body, PART_FIELD, NULL) != NULL)
        document_open(arena, request, format, (struct batch){0}, &document, &(struct error){0});
    const char *text = NULL;
    for (size_t i = 0; i < answer->body.count; i++) {
        const struct signed_part *part = &answer->body.items[i];
        const char *piece = part->text;
        if (part->kind == PART_FIELD)
            piece = percent_encode(
                arena, value_text(document.count ? item_find(document.items, piece) : NULL).data);
        text = arena_printf(arena, "%s%s", text ? text : "", piece);
    }
    document_close(&document);
    return text;
}

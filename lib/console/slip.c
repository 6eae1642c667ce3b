#include "console/slip.h"

#include <ctype.h>
#include <fnmatch.h>

const char *slip_without_jargon(struct arena *arena, const char *text) {
    const char *end = strstr(text, "`paidonce ");
    while (end != NULL && end > text && *end != ';' && *end != ',')
        end--;
    size_t size = end != NULL && end > text ? (size_t)(end - text) : strlen(text);
    char *kept = arena_copy(arena, text, size);
    if (fnmatch("* ([0-9P][0-9A-Z][0-9A-Z][0-9A-Z][0-9])", kept, 0) == 0)
        kept[size - strlen(" (55P03)")] = '\0';
    return kept;
}

/* For what is no fault of the user's; else NULL. */
static const char *obstacle_of(const struct error *err) {
    if (err->cause == CAUSE_DB_DOWN)
        return "The database cannot be reached. Try again in a moment: nothing is done twice.";
    /* A lock on the shop's table comes as the order's refusal, which ends in its SQLSTATE. */
    if (err->cause == CAUSE_DB_TIMEOUT || err->cause == CAUSE_DB_CONFLICT ||
        fnmatch("*(55P03)", err->detail, 0) == 0)
        return "The order or its payment is locked just now, since something else is working on "
               "it. Try again in a moment.";
    return NULL;
}

/* Writes each flag as its input's label, or leaves it out before a colon. Returns the first. */
static const struct input *add_with_labels(struct arena *arena, const struct form *form,
                                           const char *text, struct buffer *out) {
    const struct input *first = NULL;
    while (*text != '\0') {
        size_t size = text_after(text, "--") ? strspn(text, "abcdefghijklmnopqrstuvwxyz-") : 0;
        const struct input *input =
            size > 0 ? forms_input(form, arena_copy(arena, text + 2, size - 2)) : NULL;
        first = first ? first : input;
        if (input == NULL)
            buffer_add(out, text, size = 1);
        else if (text_after(text + size, ": ") != NULL)
            size += strlen(": ");
        else
            buffer_printf(out, "“%s”", input->label);
        text += size;
    }
    return first;
}

struct slip slip_of(struct arena *arena, const struct form *form, const struct error *err) {
    const char *obstacle = obstacle_of(err), *text = text_after(err->detail, "PostgreSQL: ");
    struct buffer out = {0};
    struct slip slip = {.message = obstacle};
    if (obstacle == NULL) {
        slip.input = add_with_labels(arena, form,
                                     slip_without_jargon(arena, text ? text : err->detail), &out);
        buffer_add_text(&out, out.size > 0 && out.data[out.size - 1] == '.' ? "" : ".");
        *out.data = (char)toupper((unsigned char)*out.data);
        slip.message = buffer_finish(arena, &out).data;
    }
    if (slip.input == NULL && (err->cause == CAUSE_INPUT || err->cause == CAUSE_USAGE))
        slip.input = forms_input(form, form->blamed);
    return slip;
}

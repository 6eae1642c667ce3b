#include "report/template.h"

#include "base/encoding.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct embedded_file report_templates[];

struct frame {
    struct json_object *object;
    const struct frame *outer;
};

struct rendering {
    struct templates templates;
    struct arena arena;
    struct buffer *out;
};

static const char *as_url(struct arena *arena, const char *text) {
    return percent_encode(arena, text);
}

/* 2026-01-31T12:00:00Z loses its letters; whoever shows it says that it is UTC. */
static const char *as_time(struct arena *arena, const char *text) {
    return strlen(text) > 11 ? arena_printf(arena, "%.10s %.8s", text, text + 11) : text;
}

static const char *as_age(struct arena *arena, const char *text) {
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "days"}, {3600, "h"}, {60, "min"}};
    int64_t age_s = strtoll(text, NULL, 10);
    for (size_t i = 0; i < COUNT(units); i++)
        if (age_s >= 2 * units[i].seconds)
            return arena_printf(arena, "%" PRId64 " %s", age_s / units[i].seconds, units[i].name);
    return arena_printf(arena, "%" PRId64 " s", age_s > 0 ? age_s : 0);
}

static const char *as_words(struct arena *arena, const char *text) {
    char *words = arena_text(arena, text);
    for (char *at = words; (at = strchr(at, '_')) != NULL;)
        *at = ' ';
    return words;
}

/* A program's output, whose line ends would otherwise be written out as \x0a. */
static const char *as_one_line(struct arena *arena, const char *text) {
    struct words lines = text_split(arena, text, "\r\n");
    const char *joined = "";
    for (size_t i = 0; i < lines.count; i++)
        joined = arena_printf(arena, "%s%s%s", joined, i > 0 ? " | " : "", lines.items[i]);
    return joined;
}

static const struct {
    const char *name;
    const char *(*apply)(struct arena *arena, const char *text);
} filters[] = {{"url", as_url},
               {"time", as_time},
               {"age", as_age},
               {"words", as_words},
               {"lines", as_one_line}};

static struct json_object *look_up(const struct frame *frame, const char *name) {
    struct json_object *value = NULL;
    while (frame != NULL && !json_object_object_get_ex(frame->object, name, &value))
        frame = frame->outer;
    return value;
}

static size_t repeats(struct json_object *value) {
    if (json_object_is_type(value, json_type_array))
        return json_object_array_length(value);
    return json_object_is_type(value, json_type_object) || json_object_get_boolean(value);
}

static void add_value(struct rendering *rendering, const struct frame *frame, const char *tag) {
    struct words parts = text_split(&rendering->arena, tag, "|");
    const char *text = json_object_get_string(look_up(frame, parts.items[0]));
    for (size_t i = 0; text != NULL && parts.count > 1 && i < COUNT(filters); i++)
        if (strcmp(filters[i].name, parts.items[1]) == 0)
            text = filters[i].apply(&rendering->arena, text);
    rendering->templates.escape(rendering->out, text ? text : "");
}

static const char *text_of(const struct rendering *rendering, const char *name) {
    const struct embedded_file *file =
        memory_must((void *)embedded_find(rendering->templates.files, name));
    return file->text;
}

/* Renders up to the end of the text or of the section, and returns what follows. Without a frame it
 * only steps over. Templates are the program's own, and so well formed. */
static const char *render(struct rendering *rendering, const struct frame *frame, const char *at) {
    for (;;) {
        const char *open = strstr(at, "{{");
        if (frame != NULL)
            buffer_add(rendering->out, at, open ? (size_t)(open - at) : strlen(at));
        if (open == NULL)
            return "";
        const char *close = strstr(open, "}}");
        const char *tag = arena_copy(&rendering->arena, open + 2, (size_t)(close - open - 2));
        at = close + 2;
        if (*tag == '/')
            return at;
        if (strchr("#?^", *tag) != NULL) {
            struct json_object *value = look_up(frame, tag + 1);
            size_t count = repeats(value);
            if (*tag != '#')
                count = frame != NULL && (count > 0) == (*tag == '?');
            bool each = *tag == '#' && json_object_is_type(value, json_type_array);
            for (size_t i = 0; i < count; i++)
                render(rendering,
                       &(struct frame){each ? json_object_array_get_idx(value, i) : value, frame},
                       at);
            at = render(rendering, NULL, at);
        } else if (frame != NULL && *tag == '>') {
            render(rendering, frame, text_of(rendering, tag + 1));
        } else if (frame != NULL) {
            add_value(rendering, frame, tag);
        }
    }
}

void template_render(struct templates templates, const char *name, struct json_object *data,
                     struct buffer *out) {
    struct rendering rendering = {.templates = templates, .out = out};
    render(&rendering, &(struct frame){data, NULL}, text_of(&rendering, name));
    arena_free(&rendering.arena);
}

struct templates template_plain(void) {
    return (struct templates){report_templates, text_add_printable};
}

void template_print(const char *name, struct json_object *data) {
    struct buffer out = {0};
    template_render(template_plain(), name, data, &out);
    fputs(buffer_text(&out), stdout);
    buffer_free(&out);
}

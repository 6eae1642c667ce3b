#include "rules/api_object.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/timestamp.h"
#include "rules/placeholder.h"

#include <stdlib.h>

/* What an envelope is filled from. */
struct contents {
    struct item item;
    struct placeholder texts[5];
};

static struct json_object *value_for(const char *text, const struct contents *contents) {
    if (text_is_pointer(text))
        return json_object_get(item_find(&contents->item, text));
    if (text_equal(text, "@object") || text_equal(text, "@parent"))
        return json_object_get(text[1] == 'o' ? contents->item.object : contents->item.root);
    for (size_t i = 0; i < COUNT(contents->texts); i++)
        if (text_equal(text, contents->texts[i].name))
            text = contents->texts[i].value;
    return text ? memory_must(json_object_new_string(text)) : NULL;
}

/* Returns a reference to what takes the place of a part of an envelope. */
static struct json_object *fill(struct json_object *part, const struct contents *contents) {
    int failed = 0;
    if (json_object_is_type(part, json_type_string))
        return value_for(json_object_get_string(part), contents);
    if (json_object_is_type(part, json_type_array))
        for (size_t i = 0; i < json_object_array_length(part); i++)
            failed |= json_object_array_put_idx(part, i,
                                                fill(json_object_array_get_idx(part, i), contents));
    if (json_object_is_type(part, json_type_object)) {
        json_object_object_foreach(part, key, member) {
            failed |= json_object_object_add(part, key, fill(member, contents));
        }
    }
    if (failed)
        abort();
    return json_object_get(part);
}

static const char *filled(struct arena *arena, const char *envelope,
                          const struct contents *contents) {
    struct json_object *parsed =
        memory_must(document_parse_json(span_of(envelope), &(struct error){0}));
    json_object_put(fill(parsed, contents));
    return json_finish(arena, parsed);
}

static const char *stated_time(struct arena *arena, const struct expression *time, struct item item,
                               int64_t *unix_s) {
    return expression_latest_time(
        time, &(struct subject){{.arena = arena, .item = &item}, span_of(""), NULL}, unix_s);
}

int64_t api_object_time(struct arena *arena, const struct expression *time, struct item item) {
    int64_t unix_s = 0;
    stated_time(arena, time, item, &unix_s);
    return unix_s;
}

/* The event's id stands for all that its body says, so only a change makes a new event. */
static bool wrap(struct arena *arena, struct item item, struct api_origin origin,
                 struct api_step *step, struct error *err) {
    const struct api_object *section = step->section;
    const char *type = placeholders_fill(arena, section->type ? section->type : "",
                                         &(struct placeholder){0}, &item, NULL, err);
    if (type == NULL)
        return false;
    int64_t unix_s = section->is_timed_now ? clock_unix() : 0;
    const char *stated = stated_time(arena, &section->time, item, &unix_s);
    char time[TIMESTAMP_SIZE];
    struct contents contents = {item,
                                {{"@id", NULL},
                                 {"@type", type},
                                 {"@time", stated && timestamp_is_day(stated) ? stated
                                           : unix_s ? timestamp_format(unix_s, time)
                                                    : NULL},
                                 {"@owner", origin.owner},
                                 {"@version", origin.version}}};
    const char *hash = sha256_hex(arena, span_of(filled(arena, section->envelope, &contents)));
    step->id = contents.texts[0].value = arena_printf(arena, "lookup:%s:%.24s", type, hash);
    step->body = filled(arena, section->envelope, &contents);
    return true;
}

static bool add_step(struct arena *arena, const struct api_object *section, struct item item,
                     struct api_origin origin, struct api_steps *steps, struct error *err) {
    if (!conditions_hold(section->conditions, (struct view){.arena = arena, .item = &item}, NULL))
        return true;
    struct api_step *step = ARENA_PUSH(arena, *steps);
    *step = (struct api_step){.section = section, .object = item.object};
    return section->envelope == NULL || wrap(arena, item, origin, step, err);
}

bool api_object_steps(struct arena *arena, const struct api *api, const char *kind,
                      struct item item, struct api_origin origin, struct api_steps *steps,
                      struct error *err) {
    bool ok = true;
    *steps = (struct api_steps){0};
    for (size_t i = 0; ok && i < api->objects.count; i++) {
        const struct api_object *section = &api->objects.items[i];
        if (!text_equal(section->kind, kind))
            continue;
        if (section->each == NULL) {
            ok = add_step(arena, section, item, origin, steps, err);
            continue;
        }
        struct selection parts =
            view_select((struct view){.arena = arena, .item = &item}, section->each);
        for (size_t j = 0; ok && j < parts.count; j++)
            ok = add_step(arena, section, (struct item){item.object, parts.items[j]}, origin, steps,
                          err);
    }
    return ok;
}

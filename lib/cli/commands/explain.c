#include "base/timestamp.h"
#include "cli/command.h"
#include "report/table.h"
#include "rules/api_object.h"

#include <json-c/json.h>

static void print_line(const char *label, const char *value, const char *origin) {
    if (value == NULL)
        return;
    printf("%-9s ", label);
    table_print_text(stdout, value);
    if (origin != NULL)
        printf("   <- %s", origin);
    putchar('\n');
}

static void print_balance_line(struct arena *arena, const struct balance_line *line) {
    const char *parts[][2] = {{"payment", line->payment},   {"id", line->id},
                              {"amount", line->amount},     {"fee", line->fee},
                              {"currency", line->currency}, {"payout", line->payout}};
    const char *text = arena_printf(arena, "kind=%s", balance_kind_names[line->kind]);
    for (size_t i = 0; i < COUNT(parts); i++)
        if (parts[i][1] != NULL)
            text = arena_printf(arena, "%s %s=%s", text, parts[i][0], parts[i][1]);
    print_line("balance", text, NULL);
}

static const char *rule_place(struct arena *arena, const struct rule *rule) {
    return arena_printf(arena, "%s (%s:%d)", rule->section->name, rule->section->path,
                        rule->section->line);
}

static void print_event(struct arena *arena, const struct provider *provider,
                        const struct event *event) {
    const struct rule *rule = event->rule;
    const struct rule *added = event->subscription_rule ? event->subscription_rule : rule;
    char time[TIMESTAMP_SIZE];
    print_line("event", event->id, NULL);
    print_line("type", event->type, provider->event_type.written);
    print_line("time", event->occurred_at ? timestamp_format(event->occurred_at, time) : NULL,
               provider->event_time.written);
    print_line("rule", rule ? rule_place(arena, rule) : "none applies", NULL);
    if (added != rule)
        print_line("and", rule_place(arena, added), NULL);
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (event->facts & BIT(fact))
            print_line("fact", fact_kinds[fact].name, NULL);
    for (int field = 0; rule != NULL && field < FIELD_COUNT; field++) {
        const struct expression *expression =
            added->fields[field].count > 0 ? &added->fields[field] : &rule->fields[field];
        bool looked_for = expression->count > 0 && event->verdict == VERDICT_NONE;
        const char *value = event->fields[field];
        print_line(field_kinds[field].name,
                   value        ? value
                   : looked_for ? "(none)"
                                : NULL,
                   expression->written);
    }
    print_line("first", event->is_first ? "yes" : NULL, NULL);
    if (event->covers_most != NULL)
        print_line("covers",
                   arena_printf(arena, "%s to %s", event->covers_least, event->covers_most), NULL);
    if (rule != NULL) {
        print_line("held", event->held, rule->held.written);
        print_line("cause", event->cause, rule->cause.written);
    }
    for (size_t i = 0; i < event->balance_lines.count; i++)
        print_balance_line(arena, &event->balance_lines.items[i]);
    print_line("owner", event->owner, provider->event_owner.written);
    print_line("decision", verdict_name(event->verdict), NULL);
    print_line("note", event->note, NULL);
}

static bool are_readable(struct events events) {
    for (size_t i = 0; i < events.count; i++)
        if (events.items[i].verdict == VERDICT_UNREADABLE)
            return false;
    return events.count > 0;
}

static bool print_events(struct arena *arena, const struct provider *provider,
                         struct events events) {
    for (size_t i = 0; i < events.count; i++) {
        fputs(i > 0 ? "\n" : "", stdout);
        print_event(arena, provider, &events.items[i]);
    }
    return are_readable(events);
}

static void print_notice(const struct provider *provider, struct notice notice) {
    const struct api_requests *lookups = &provider->api.lookups;
    print_line("notice", notice.rule->section->name, NULL);
    print_line("id", notice.id, notice.rule->id.written);
    print_line("decision", notice.id ? NULL : "ignored", NULL);
    for (size_t i = 0; notice.id != NULL && i < lookups->count; i++)
        if (api_lookup_id(&lookups->items[i], notice.lookup, notice.id) != NULL)
            print_line("fetches", lookups->items[i].path, NULL);
}

/* The events that the body would make, were it the API's answer to the look-up of that reason. */
static struct events read_as_answer(struct arena *arena, struct reading reading, const char *reason,
                                    struct span body) {
    const struct api *api = &reading.provider->api;
    const struct api_request *lookup = NULL;
    for (size_t i = api->lookups.count; i > 0; i--)
        if (words_contain(api->lookups.items[i - 1].reasons, reason))
            lookup = &api->lookups.items[i - 1];
    struct json_object *answer = document_parse_json(body, &(struct error){0});
    struct api_steps steps = {0};
    struct events all = {0};
    if (lookup != NULL && lookup->kind != NULL && answer != NULL) {
        struct item item = {NULL, answer};
        item.object = item_find(&item, lookup->items ? lookup->items : "");
        if (!api_object_steps(arena, api, lookup->kind, item, (struct api_origin){0}, &steps,
                              &(struct error){0}))
            steps.count = 0;
    }
    for (size_t i = 0; i < steps.count; i++) {
        struct events events =
            steps.items[i].body
                ? events_read(arena, reading, span_of(steps.items[i].body), steps.items[i].id)
                : (struct events){0};
        for (size_t j = 0; j < events.count; j++)
            *ARENA_PUSH(arena, all) = events.items[j];
    }
    json_object_put(answer);
    return all;
}

/* Of a provider with notices, a body may be one of those, an answer of its API, or an event's.
 * `events` is what it makes as the last. Some notices look just like the answer. */
static bool explain_any(struct invocation *call, struct reading reading, struct span body,
                        struct events events, struct error *err) {
    const struct provider *provider = reading.provider;
    struct notice_request request = {body, url_query(call->arena, command_flag(call, "url")), true};
    struct notice notice;
    bool is_sound = notice_read(call->arena, provider->notices, request, &notice, err);
    request.is_signed = false;
    if (notice.rule == NULL)
        is_sound = notice_read(call->arena, provider->notices, request, &notice, err);
    if (are_readable(events) && (notice.id == NULL || text_after(events.items[0].id, "lookup:")))
        return print_events(call->arena, provider, events);

    const char *reason = command_flag(call, "lookup");
    struct events answered = {0};
    if (reason != NULL)
        answered = read_as_answer(call->arena, reading, reason, body);
    for (size_t i = 0; reason == NULL && answered.count == 0 && i < provider->notices.count; i++)
        if (provider->notices.items[i].id.count > 0)
            answered =
                read_as_answer(call->arena, reading, provider->notices.items[i].lookup, body);
    bool is_answer = are_readable(answered) || (answered.count > 0 && notice.rule == NULL);
    if (notice.rule != NULL && (notice.id != NULL || !is_answer))
        print_notice(provider, notice);
    if (notice.rule != NULL && !is_answer)
        return is_sound;
    if (notice.id != NULL)
        puts("\nAs the API's answer:");
    return print_events(call->arena, provider, is_answer ? answered : events);
}

static bool run(struct invocation *call, struct error *err) {
    const struct source *source = command_source(call, err);
    struct span body;
    if (source == NULL || !command_body(call, &body, err))
        return false;
    const char *id = command_flag(call, "id");
    struct reading reading = config_reading(call->config, source);
    struct events events = events_read(call->arena, reading, body, id ? id : "(the signed id)");
    return source->provider.notices.count > 0
               ? explain_any(call, reading, body, events, err)
               : print_events(call->arena, &source->provider, events);
}

const struct command command_explain = {
    .usage = {.name = "explain",
              .operands = "SOURCE < BODY",
              .least = 1,
              .most = 1,
              .summary = "Print the facts that a body yields, and the rule that gave each.\n"
                         "Needs no signature and no database. Exits 1 if the body is unreadable.",
              .flags =
                  (const struct flag[]){
                      {"id", "ID", "the id that a signed header would carry"},
                      {"url", "URL", "of the request, for a notice whose id is in its query"},
                      {"lookup", "REASON",
                       "that an API's answer is to (default: a notice's that it fits)"},
                      {0}},
              .examples = "paidonce explain shop < body.json\n"},
    .group = GROUP_SETUP,
    .needs = NEEDS_CONFIG,
    .run = run,
};

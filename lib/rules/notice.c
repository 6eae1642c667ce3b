#include "rules/notice.h"

#include "base/json.h"
#include "base/sections.h"
#include "document/form.h"
#include "rules/event.h"

#include <regex.h>
#include <string.h>

/* The memory that parsing a stranger's request may take. A real one takes a thousandth of it. */
enum { PARSED_BYTES = 32 * 1024 * 1024 };

static const char probe_pattern[] = EVENT_PROBE_PREFIX "[0-9a-f]{32}";

/* -1 if the pattern is none. A compiled one could not live in the arena, and is quick to make. */
static int match_whole(struct arena *arena, const char *pattern, const char *text) {
    regex_t compiled;
    if (regcomp(&compiled, arena_printf(arena, "^(%s)$", pattern), REG_EXTENDED | REG_NOSUB) != 0)
        return -1;
    int matches = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return matches;
}

/* Whatever the pattern allows, an id of dots would be a step in the URL's path. */
static bool has_form(struct arena *arena, const struct notice_rule *rule, const char *id) {
    return id[strspn(id, ".")] != '\0' && match_whole(arena, rule->pattern, id) == 1;
}

#define AT(member) offsetof(struct notice_rule, member)
static const struct setting settings[] = {
    {"unsigned", setting_flag, AT(is_unsigned), "yes", 0},
    {"body", setting_body_format, AT(format), "form", 0},
    {"when", conditions_read, AT(conditions), "/event is payment.*", SETTING_REPEATS},
    {"id", expression_read, AT(id), "/object/id", SETTING_KEEPS_QUOTES},
    {"show", expression_read, AT(show), "/event", SETTING_KEEPS_QUOTES},
    {"pattern", setting_text, AT(pattern), "pay_[a-z0-9]{1,40}", SETTING_FREE_TEXT},
    {"example", setting_text, AT(example), "pay_example1", 0},
    {"lookup", setting_text, AT(lookup), "payment", 0},
    {"subscribe", setting_words, AT(subscribe), "payment.succeeded", 0},
    {0},
};

static bool check_id(struct arena *arena, const struct notice_rule *rule, struct error *err) {
    const struct ini_section *section = rule->section;
    if (rule->show.count > 0 &&
        (rule->id.count > 0 ||
         (rule->is_unsigned &&
          (rule->show.items[0].count > 1 || rule->show.items[0].items[0].kind != TERM_LITERAL))))
        return INI_FAIL(err, section, "show",
                        "goes with no id and, since anyone can send an unsigned notice, is a "
                        "\"literal\" there; correct it");
    if (rule->id.count == 0)
        return (rule->pattern == NULL && rule->example == NULL && !ini_find(section, "lookup")) ||
               INI_FAIL(err, section, "id", "is missing; add, for example, id = /object/id");
    if (rule->pattern == NULL || match_whole(arena, rule->pattern, "") < 0)
        return INI_FAIL(err, section, "pattern",
                        "must be a regular expression for the id; write, for example, pattern = "
                        "pay_[a-z0-9]{1,40}");
    return rule->example == NULL || has_form(arena, rule, rule->example) ||
           INI_FAIL(err, section, "example", "does not fit the pattern; correct one of them");
}

bool notice_rules_read(const struct settings_context *context, const struct ini_section *section,
                       struct notice_rules *rules, struct error *err) {
    struct notice_rule *rule = SECTIONS_CLAIM(context->arena, *rules, section, BEFORE_INHERITED);
    *rule = (struct notice_rule){.section = section, .lookup = section->name};
    return settings_apply(context, section, settings, rule, err) &&
           check_id(context->arena, rule, err);
}

bool notice_rules_check(struct notice_rules rules, const struct api *api, struct error *err) {
    for (size_t i = 0; i < rules.count; i++)
        if (rules.items[i].id.count > 0 && !api_has_lookup(api, rules.items[i].lookup, NULL))
            return INI_FAIL(err, rules.items[i].section, "lookup",
                            "no [lookup] has the reason %s; add one", rules.items[i].lookup);
    return true;
}

bool notice_rules_take_unsigned(struct notice_rules rules) {
    for (size_t i = 0; i < rules.count; i++)
        if (rules.items[i].is_unsigned)
            return true;
    return false;
}

bool notice_rules_need_no_secret(struct notice_rules rules) {
    for (size_t i = 0; i < rules.count; i++)
        if (rules.items[i].id.count > 0)
            return rules.items[i].is_unsigned;
    return false;
}

/* The body with the query's parameters. What cannot be parsed is left out. */
static struct json_object *parse(struct arena *arena, struct notice_request request,
                                 enum body_format format) {
    struct error ignored;
    struct document document;
    document_open(arena, request.body, format, (struct batch){0}, &document, &ignored);
    struct json_object *body = document.root;
    struct json_object *query = form_parse(span_of(request.query ? request.query : ""), &ignored);
    struct json_object *root = memory_must(json_object_new_object());
    struct json_object_iter member;
    if (json_object_is_type(body, json_type_object))
        json_object_object_foreachC(body, member) {
            if (member.val != NULL && text_after(member.key, NOTICE_QUERY_MARK) == NULL)
                json_add(root, member.key, json_object_get(member.val));
        }
    if (query != NULL)
        json_object_object_foreachC(query, member) {
            json_add(root, arena_printf(arena, NOTICE_QUERY_MARK "%s", member.key),
                     json_object_get(member.val));
        }
    json_object_put(query);
    document_close(&document);
    return root;
}

static bool read_id(const struct subject *subject, struct notice *notice, struct error *err) {
    const struct notice_rule *rule = notice->rule;
    struct arena *arena = subject->view.arena;
    const char *id;
    if (rule->show.count > 0) {
        notice->lookup = NOTICE_SHOW_LOOKUP;
        bool is_named = expression_id(&rule->show, subject, &id, err) && id != NULL &&
                        match_whole(arena, "[[:alnum:]][[:print:]]{0,99}", id) == 1;
        notice->id = is_named ? id : rule->section->name;
    }
    if (rule->id.count == 0)
        return true;
    if (!expression_id(&rule->id, subject, &id, err) || id == NULL)
        return FAIL(err, CAUSE_BAD_NOTICE, "the notice has no id at %s", rule->id.written);
    bool is_probe =
        text_after(id, EVENT_PROBE_PREFIX) && match_whole(arena, probe_pattern, id) == 1;
    if (!is_probe && !has_form(arena, rule, id))
        return FAIL(err, CAUSE_BAD_NOTICE, "the id at %s does not fit the pattern of [notice %s]",
                    rule->id.written, rule->section->name);
    notice->id = id;
    notice->lookup = is_probe ? NOTICE_PROBE_LOOKUP : rule->lookup;
    return true;
}

bool notice_read(struct arena *arena, struct notice_rules rules, struct notice_request request,
                 struct notice *notice, struct error *err) {
    struct json_object *roots[] = {[BODY_JSON] = NULL, [BODY_FORM] = NULL, [BODY_EITHER] = NULL};
    bool ok = true;
    *notice = (struct notice){0};
    for (size_t i = 0; ok && notice->rule == NULL && i < rules.count; i++) {
        const struct notice_rule *rule = &rules.items[i];
        struct json_object **root = &roots[rule->format];
        if (request.is_signed == rule->is_unsigned)
            continue;
        if (*root == NULL && document_parsed_bytes(request.body, rule->format) > PARSED_BYTES) {
            ok = FAIL(err, CAUSE_TOO_LARGE, "the body has too many values for a notice");
            break;
        }
        *root = *root ? *root : parse(arena, request, rule->format);
        struct subject subject = {.view = {.arena = arena, .item = &(struct item){*root, *root}},
                                  .body = request.body};
        if (conditions_hold(rule->conditions, subject.view, NULL)) {
            notice->rule = rule;
            ok = read_id(&subject, notice, err);
        }
    }
    for (size_t i = 0; i < COUNT(roots); i++)
        json_object_put(roots[i]);
    return ok;
}

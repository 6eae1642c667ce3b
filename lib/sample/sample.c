#include "sample/sample.h"

#include "base/encoding.h"
#include "base/json.h"
#include "document/form.h"
#include "signature/signature.h"

#include <json-c/json.h>
#include <string.h>

struct draft {
    struct arena *arena;
    const struct scheme *scheme;
    struct item item;
    size_t choice;
};

/* Takes `value`, and returns the member of that name, which is `value` unless there was one. A *
 * stands for the first element of a list. NULL if the parent can have no such member. */
static struct json_object *member(struct draft *draft, struct json_object *parent, const char *name,
                                  struct json_object *value) {
    bool is_list = json_object_is_type(parent, json_type_array);
    const char *pointer = arena_printf(draft->arena, "/%s", is_list && *name == '*' ? "0" : name);
    struct json_object *found = NULL;
    if (json_pointer_get(parent, pointer, &found) != 0 &&
        json_pointer_set(&parent, is_list ? "/-" : pointer, value) == 0)
        return value;
    json_object_put(value);
    return found;
}

/* Takes `value`, and puts it at the pointer unless something is there. */
static void place(struct draft *draft, struct json_object *base, const char *pointer,
                  struct json_object *value) {
    struct words names = text_split(draft->arena, pointer, "/");
    for (size_t i = 0; base != NULL && i + 1 < names.count; i++)
        base = member(draft, base, names.items[i],
                      text_equal(names.items[i + 1], "*") ? json_object_new_array()
                                                          : json_object_new_object());
    if (base != NULL && names.count > 0)
        member(draft, base, names.items[names.count - 1], value);
    else
        json_object_put(value);
}

/* Of several types, or values of a condition, the one that the sample asks for. */
static const char *chosen(const struct draft *draft, struct words words) {
    return words.items[draft->choice < words.count ? draft->choice : words.count - 1];
}

static void put(struct draft *draft, const char *pointer, const char *text) {
    const char *from_root = text_after(pointer, "..");
    place(draft, from_root ? draft->item.root : draft->item.object, from_root ? from_root : pointer,
          json_object_new_string(text));
}

/* The first pointer of the first alternative gets `first`, any others `rest`. */
static void put_expression(struct draft *draft, const struct expression *expression,
                           const char *first, const char *rest) {
    for (size_t i = 0; expression->count > 0 && i < expression->items[0].count; i++)
        if (expression->items[0].items[i].kind == TERM_POINTER) {
            put(draft, expression->items[0].items[i].text, first);
            first = rest;
        }
}

static void put_type(struct draft *draft, const struct expression *expression, const char *type) {
    struct terms terms = expression->items[0];
    struct words parts = text_split(draft->arena, type, terms.count > 1 ? ":" : "");
    for (size_t i = 0; i < terms.count && parts.count > 0; i++)
        if (terms.items[i].kind == TERM_POINTER)
            put(draft, terms.items[i].text, parts.items[i < parts.count ? i : 0]);
}

static void put_conditions(struct draft *draft, struct conditions conditions, const char *id) {
    for (size_t i = 0; i < conditions.count; i++) {
        const struct condition *condition = &conditions.items[i];
        if (condition->comparison == COMPARE_IS)
            put(draft, condition->pointer, chosen(draft, condition->values));
        else if (condition->comparison == COMPARE_EXISTS)
            put(draft, condition->pointer, id);
    }
}

/* Where absence is enough to make a condition hold, this makes it fail. */
static void put_failures(struct draft *draft, struct conditions conditions) {
    for (size_t i = 0; i < conditions.count; i++)
        if (conditions.items[i].comparison == COMPARE_IS_NOT)
            put(draft, conditions.items[i].pointer, conditions.items[i].values.items[0]);
}

static bool put_fields(struct draft *draft, const struct provider *provider,
                       const struct rule *rule, const struct sample *sample, struct error *err) {
    const struct expression *fields = rule->fields;
    for (int field = 0; field < FIELD_COUNT; field++) {
        const char *value = sample->fields[field];
        if (field == FIELD_INVOICE && fields[field].count > 0 && fields[field].items[0].count > 1)
            continue; /* it is made of other fields */
        if (value != NULL && field == FIELD_AMOUNT) {
            int decimals = provider_decimals(provider, sample->fields[FIELD_CURRENCY]);
            struct amount amount;
            if (!amount_parse(value, decimals < 0 ? 0 : -decimals, &amount, err))
                return FAIL(err, CAUSE_INPUT, "the amount is too large");
            if (decimals >= 0 && !amount_fits(&amount, 0))
                return FAIL(err, CAUSE_INPUT, "the amount has more decimals than its currency");
            value = amount_format(&amount, arena_alloc(draft->arena, AMOUNT_TEXT_SIZE));
        }
        if (value != NULL)
            put_expression(draft, &fields[field], value, field == FIELD_AMOUNT ? "0" : value);
    }
    for (int field = 0; field < FIELD_COUNT; field++)
        if (sample->fields[field] == NULL && (facts_combined(rule->facts).needs & BIT(field)))
            put_expression(draft, &fields[field], sample->id, sample->id);
    return true;
}

static bool put_rule(struct draft *draft, const struct provider *provider, const struct rule *rule,
                     const struct sample *sample, struct error *err) {
    if (rule == NULL)
        return true;
    if (rule->types.count > 0)
        put_type(draft, &provider->event_type, chosen(draft, rule->types));
    if (!put_fields(draft, provider, rule, sample, err))
        return false;
    put_conditions(draft, rule->conditions, sample->id);
    put_conditions(draft, rule->where, sample->id);
    if (sample->is_first)
        put_conditions(draft, rule->first, sample->id);
    else
        put_failures(draft, rule->first);
    return true;
}

static void open_draft(struct draft *draft, struct batch batch) {
    struct item *item = &draft->item;
    item->root = item->object = memory_must(json_object_new_object());
    if (batch.array == NULL)
        return;
    struct json_object *element = item->root, *array = memory_must(json_object_new_array());
    json_append(array, element);
    if (*batch.within != '\0')
        place(draft, element, batch.within, item->object = json_object_new_object());
    item->root = *batch.array != '\0' ? json_object_new_object() : array;
    if (item->root != array)
        place(draft, item->root, batch.array, array);
}

static bool fill_draft(struct draft *draft, struct reading reading, const struct sample *sample,
                       struct error *err) {
    const struct provider *provider = reading.provider;
    const char *now = text_of_integer(draft->arena, sample->now);
    const char *time =
        sample->occurred_at ? text_of_integer(draft->arena, sample->occurred_at) : now;
    if (!put_rule(draft, provider, sample->rule, sample, err) ||
        !put_rule(draft, provider, sample->added, sample, err))
        return false;
    put_type(draft, &provider->event_type, sample->id);
    put_expression(draft, &provider->event_time, time, time);
    put_expression(draft, &provider->event_id, sample->id, sample->id);
    put_conditions(draft, reading.test_mode ? provider->is_test : provider->is_live, sample->id);
    if (draft->scheme != NULL && draft->scheme->timestamp_field != NULL)
        place(draft, scheme_part(draft->scheme, PART_BODY) ? draft->item.root : draft->item.object,
              draft->scheme->timestamp_field, json_object_new_string(now));
    return true;
}

static struct span write_body(const struct draft *draft, enum body_format format) {
    struct buffer body = {0};
    if (format != BODY_JSON)
        form_write(draft->item.root, &body);
    else /* indented, so that anything on the way that rewrites JSON breaks the signature */
        buffer_add_text(&body, json_object_to_json_string_ext(draft->item.root,
                                                              JSON_C_TO_STRING_PRETTY |
                                                                  JSON_C_TO_STRING_NOSLASHESCAPE));
    return buffer_finish(draft->arena, &body);
}

const struct scheme *sample_scheme(const struct provider *provider) {
    struct schemes schemes = provider->schemes;
    size_t i = 0;
    while (i + 1 < schemes.count && schemes.items[i].only_with.name != NULL)
        i++;
    return schemes.count > 0 ? &schemes.items[i] : NULL;
}

const struct notice_rule *sample_notice(const struct provider *provider, struct keys keys) {
    if (keys.count > 0 && provider_trusts_body(provider, sample_scheme(provider)))
        return NULL;
    const struct notice_rule *found = NULL;
    for (size_t i = provider->notices.count; i > 0; i--) {
        const struct notice_rule *rule = &provider->notices.items[i - 1];
        if (rule->id.count > 0 && rule->is_unsigned == (keys.count == 0) &&
            (rule->example != NULL || found == NULL || found->example == NULL))
            found = rule;
    }
    return found;
}

static void add_parameter(struct arena *arena, const char *name, const char *value,
                          struct signed_message *message) {
    const char *query = message->query ? message->query : "";
    if (form_value(arena, span_of(query), name) == NULL)
        message->query = arena_printf(arena, "%s%s%s=%s", query, *query ? "&" : "", name,
                                      percent_encode(arena, value));
}

static void add_signed_names(struct arena *arena, struct signed_text text, const char *value,
                             struct signed_message *message) {
    for (const struct signed_part *part = text.items; part < text.items + text.count; part++)
        if (part->kind == PART_HEADER)
            *ARENA_PUSH(arena, message->headers) = (struct header){part->text, value};
        else if (part->kind == PART_QUERY)
            add_parameter(arena, part->text, value, message);
}

static void fill_notice(struct draft *draft, const struct sample *sample,
                        struct signed_message *message) {
    put_expression(draft, &sample->notice->id, sample->id, sample->id);
    put_conditions(draft, sample->notice->conditions, sample->id);
    json_object_object_foreach(draft->item.root, key, value) {
        const char *name = text_after(key, NOTICE_QUERY_MARK);
        if (name != NULL) {
            add_parameter(draft->arena, name, value_text(value).data, message);
            json_object_object_del(draft->item.root, key);
        }
    }
}

static bool sign(struct draft *draft, struct keys keys, const struct sample *sample,
                 enum body_format format, struct signed_message *message, struct error *err) {
    struct arena *arena = draft->arena;
    add_signed_names(arena, draft->scheme->texts.items[0], sample->id, message);
    const char *signature =
        sample->is_wrongly_signed
            ? signature_make_wrong(arena, draft->scheme, message, sample->id, sample->now)
            : signature_make(arena, draft->scheme, keys, message, sample->id, sample->now, err);
    if (signature != NULL && draft->scheme->field != NULL) {
        put(draft, draft->scheme->field, signature);
        message->body = write_body(draft, format);
    }
    return signature != NULL;
}

bool sample_make(struct arena *arena, struct reading reading, struct keys keys,
                 const struct sample *sample, struct signed_message *request, struct error *err) {
    const struct provider *provider = reading.provider;
    const struct notice_rule *notice = sample->notice;
    bool is_signed = !sample->is_unsigned && (notice == NULL || !notice->is_unsigned);
    if (is_signed && provider->schemes.count == 0)
        return FAIL(err, CAUSE_CONFIG, "provider %s has no [notice] with an id", provider->name);
    enum body_format format = notice ? notice->format : provider->format;
    struct draft draft = {.arena = arena,
                          .choice = sample->choice,
                          .scheme = is_signed ? sample_scheme(provider) : NULL};
    open_draft(&draft, notice ? (struct batch){0} : provider->batch);
    struct signed_message message = {
        .url = request->url, .query = request->query, .item = &draft.item};
    *ARENA_PUSH(arena, message.headers) =
        (struct header){"Content-Type", format == BODY_JSON ? "application/json"
                                                            : "application/x-www-form-urlencoded"};
    if (notice != NULL)
        fill_notice(&draft, sample, &message);
    bool ok = notice != NULL || fill_draft(&draft, reading, sample, err);
    message.body = write_body(&draft, format);
    ok = ok && (!is_signed || sign(&draft, keys, sample, format, &message, err));
    json_object_put(draft.item.root);
    request->headers = message.headers;
    request->body = message.body;
    request->query = message.query;
    return ok;
}

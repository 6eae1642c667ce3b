#include "rules/signed_fields.h"

/* A term that is no pointer is @hash, which takes all of the body. */
static bool covers(const struct scheme *scheme, const char *term) {
    return text_is_pointer(term)
               ? scheme_covers(scheme, PART_FIELD, term)
               : scheme_covers(scheme, PART_BODY, NULL) || scheme_covers(scheme, PART_JSON, NULL);
}

/* The first term that is not signed, or NULL. */
static const char *unsigned_term(const struct scheme *scheme, const struct expression *expression) {
    for (size_t i = 0; i < expression->count; i++)
        for (size_t j = 0; j < expression->items[i].count; j++) {
            const struct term *term = &expression->items[i].items[j];
            bool is_signed = term->kind == TERM_SIGNED_ID
                                 ? scheme_covers(scheme, PART_ID, NULL)
                                 : term->kind == TERM_LITERAL || covers(scheme, term->text);
            if (!is_signed)
                return term->text;
        }
    return NULL;
}

static const char *unsigned_condition(const struct scheme *scheme, struct conditions conditions) {
    for (size_t i = 0; i < conditions.count; i++) {
        const char *pointer = conditions.items[i].pointer, *operand = conditions.items[i].operand;
        if (!covers(scheme, pointer))
            return pointer;
        if (operand != NULL && text_is_pointer(operand) && !covers(scheme, operand))
            return operand;
    }
    return NULL;
}

static const char *unsigned_in_rule(const struct scheme *scheme, const struct rule *rule) {
    const char *found = NULL;
    for (int field = 0; field < FIELD_COUNT && found == NULL; field++)
        found = unsigned_term(scheme, &rule->fields[field]);
    for (size_t i = 0; i < rule->covers.count && found == NULL; i++)
        found = unsigned_term(scheme, &rule->covers.items[i]);
    for (size_t i = 0; i < rule->aliases.count && found == NULL; i++)
        found = unsigned_term(scheme, &rule->aliases.items[i]);
    for (int detail = 0; detail < DETAIL_COUNT && found == NULL; detail++)
        found = unsigned_term(scheme, &rule->details[detail]);
    found = found ? found : unsigned_term(scheme, &rule->held);
    found = found ? found : unsigned_term(scheme, &rule->cause);
    found = found ? found : unsigned_condition(scheme, rule->first);
    found = found ? found : unsigned_condition(scheme, rule->conditions);
    return found ? found : unsigned_condition(scheme, rule->where);
}

static const char *unsigned_in_balance(const struct scheme *scheme,
                                       const struct balance_rule *rule) {
    const char *found = NULL;
    for (int field = 0; field < BALANCE_FIELD_COUNT && found == NULL; field++)
        found = unsigned_term(scheme, &rule->fields[field]);
    found = found ? found : unsigned_condition(scheme, rule->conditions);
    return found ? found : unsigned_condition(scheme, rule->where);
}

/* Of what [event] query and [answer] take from a request. */
static const char *unsigned_in_exchange(const struct scheme *scheme,
                                        const struct provider *provider) {
    for (size_t i = 0; i < provider->query_fields.count; i++)
        if (!scheme_covers(scheme, PART_QUERY, provider->query_fields.items[i]))
            return provider->query_fields.items[i];
    struct signed_text answer = provider->answer.body;
    for (size_t i = 0; i < answer.count; i++)
        if (answer.items[i].kind == PART_FIELD && !covers(scheme, answer.items[i].text))
            return answer.items[i].text;
    return NULL;
}

/* What is signed must be parsed as the rules will parse it. */
static bool check_format(const struct provider *provider, const struct scheme *scheme,
                         const struct ini_section *head, struct error *err) {
    if ((scheme_part(scheme, PART_FORM) || provider->query_fields.count > 0 ||
         provider->comes_by_get) &&
        provider->format != BODY_FORM)
        return INI_FAIL(err, head, NULL, "{form}, query and by_get need body = form in [event]");
    return scheme_part(scheme, PART_JSON) == NULL || provider->format == BODY_JSON ||
           INI_FAIL(err, head, NULL, "{json} needs body = json in [event]");
}

static bool check_scheme(const struct provider *provider, const struct scheme *scheme,
                         const struct ini_section *head, struct error *err) {
    const struct ini_section *section = head;
    const char *found = unsigned_term(scheme, &provider->event_id);
    found = found ? found : unsigned_term(scheme, &provider->event_type);
    found = found ? found : unsigned_term(scheme, &provider->event_owner);
    found = found ? found : unsigned_in_exchange(scheme, provider);
    for (size_t i = 0; i < provider->rules.count && found == NULL; i++) {
        section = provider->rules.items[i].section;
        found = unsigned_in_rule(scheme, &provider->rules.items[i]);
    }
    for (size_t i = 0; i < provider->subscriptions.rules.count && found == NULL; i++) {
        section = provider->subscriptions.rules.items[i].section;
        found = unsigned_in_rule(scheme, &provider->subscriptions.rules.items[i]);
    }
    for (size_t i = 0; i < provider->balance_rules.count && found == NULL; i++) {
        section = provider->balance_rules.items[i].section;
        found = unsigned_in_balance(scheme, &provider->balance_rules.items[i]);
    }
    return found == NULL ||
           INI_FAIL(err, section, NULL,
                    "%s is not covered by the signature, so anyone could change it; use only what "
                    "[signature] lists under signed",
                    found);
}

bool signed_fields_check(const struct provider *provider, const struct ini_section *head,
                         struct error *err) {
    for (size_t i = 0; i < provider->schemes.count; i++)
        if (!check_format(provider, &provider->schemes.items[i], head, err) ||
            (provider_trusts_body(provider, &provider->schemes.items[i]) &&
             !check_scheme(provider, &provider->schemes.items[i], head, err)))
            return false;
    return true;
}

#include "rules/provider.h"

#include "rules/rulebook.h"
#include "rules/signed_fields.h"

#include <string.h>
#include <strings.h>

static bool read_format(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    (void)context;
    *(bool *)target |= text_equal(value, "2"); /* which a file that extends it inherits */
    return text_equal(value, "1") || text_equal(value, "2") ||
           FAIL(err, CAUSE_CONFIG, "this release reads formats 1 and 2");
}

static bool read_batch(const struct settings_context *context, const char *value, void *target,
                       struct error *err) {
    const char *star = strstr(value, "/*");
    if (*value != '/' || star == NULL || (star[2] != '\0' && star[2] != '/'))
        return FAIL(err, CAUSE_CONFIG, "must be a pointer with * in place of the index");
    *(struct batch *)target =
        (struct batch){arena_copy(context->arena, value, (size_t)(star - value)), star + 2};
    return true;
}

static bool read_decimals(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    struct provider *provider = target;
    struct words entries = text_split(context->arena, value, ",");
    for (size_t i = 0; i < entries.count; i++) {
        struct words pair = text_split(context->arena, entries.items[i], " \t");
        struct decimals decimals = {.currency = "*"};
        int64_t count;
        if (pair.count != 2 || !text_to_count(span_of(pair.items[1]), &count) ||
            count > AMOUNT_DIGITS ||
            (strcmp(pair.items[0], "*") != 0 && !currency_parse(pair.items[0], decimals.currency)))
            return FAIL(err, CAUSE_CONFIG, "each entry is a currency or *, and a number up to %d",
                        AMOUNT_DIGITS);
        decimals.count = (int)count;
        *ARENA_PUSH(context->arena, provider->decimals) = decimals;
    }
    return true;
}

#define AT(member) offsetof(struct provider, member)
static const struct setting provider_settings[] = {
    {"format", read_format, AT(shows_unlisted), "2", SETTING_REQUIRED},
    {"name", setting_text, AT(name), "acme-pay", 0},
    {"title", setting_text, AT(title), "Acme Pay", SETTING_FREE_TEXT},
    {"secret", setting_text, AT(secret_name), "the signing key", SETTING_FREE_TEXT},
    {"api_keys_look_like", setting_words, AT(api_key_forms), "sk_live_*", 0},
    {"test_keys_look_like", setting_words, AT(test_key_forms), "sk_test_*", 0},
    {"setup", setting_text, AT(setup), "Choose POST.", SETTING_FREE_TEXT | SETTING_MAY_BE_EMPTY},
    {"if_unsigned", setting_text, AT(if_unsigned), "use version 2", SETTING_FREE_TEXT},
    {"sends_all", setting_flag, AT(sends_all), "yes", 0},
    {"extends", setting_text, AT(base), "standard-webhooks", 0},
    {"global_ids", setting_flag, AT(global_ids), "yes", 0},
    {0},
};
static const struct setting event_settings[] = {
    {"body", setting_body_format, AT(format), "json", 0},
    {"by_get", setting_flag, AT(comes_by_get), "yes", 0},
    {"batch", read_batch, AT(batch), "/events/*", 0},
    {"query", setting_words, AT(query_fields), "account", SETTING_MAY_BE_EMPTY},
    {"id", expression_read, AT(event_id), "/id", SETTING_KEEPS_QUOTES},
    {"type", expression_read, AT(event_type), "/type", SETTING_KEEPS_QUOTES},
    {"time", expression_read, AT(event_time), "/created", SETTING_MAY_BE_EMPTY},
    {"owner", expression_read, AT(event_owner), "/account", SETTING_MAY_BE_EMPTY},
    {"live", condition_replace, AT(is_live), "/livemode is true", SETTING_MAY_BE_EMPTY},
    {"test", condition_replace, AT(is_test), "/livemode is false", SETTING_MAY_BE_EMPTY},
    {0},
};
static const struct setting amount_settings[] = {
    {"unit", setting_minor_unit, AT(minor_units), "minor", 0},
    {"withholds_tax", setting_flag, AT(withholds_tax), "yes", 0},
    {"round", setting_flag, AT(rounds), "yes", 0},
    {"decimals", read_decimals, 0, "ISK 2, IDR 0", SETTING_REPEATS},
    {0},
};

/* The rules of the file at hand, which are tried before those that it inherits. */
struct added {
    struct rules rules, subscription_rules;
};

static bool read_section(const struct settings_context *context, const struct ini_section *section,
                         struct provider *provider, struct added *added, struct error *err) {
    const char *kind = section->name ? "" : section->kind;
    if (section->name != NULL && strcmp(section->kind, "rule") == 0)
        return rulebook_read(context, section, &provider->rules, &added->rules, err);
    if (section->name != NULL && strcmp(section->kind, "subscription") == 0)
        return rulebook_read(context, section, &provider->subscriptions.rules,
                             &added->subscription_rules, err);
    if (strcmp(kind, "subscription_statuses") == 0)
        return subscription_read_statuses(context, section, &provider->subscriptions, err);
    if (section->name != NULL && strcmp(section->kind, "balance") == 0)
        return balance_rule_read(context, section, &provider->balance_rules, err);
    if (section->name != NULL && strcmp(section->kind, "notice") == 0)
        return notice_rules_read(context, section, &provider->notices, err);
    if (export_layouts_take(section))
        return export_layouts_read(context, section, &provider->exports, err);
    if (api_takes_section(section))
        return api_read_section(context, section, &provider->api, err);
    if (strcmp(kind, "provider") == 0)
        return settings_apply(context, section, provider_settings, provider, err);
    if (strcmp(section->kind, "signature") == 0)
        return schemes_read(context, section, &provider->schemes, err);
    if (strcmp(kind, "answer") == 0)
        return answer_read(context, section, &provider->answer, err);
    if (strcmp(kind, "shop") == 0)
        return shop_format_read(context, section, &provider->shop, err);
    if (strcmp(kind, "event") == 0)
        return settings_apply(context, section, event_settings, provider, err);
    if (strcmp(kind, "amounts") == 0)
        return settings_apply(context, section, amount_settings, provider, err);
    if (strcmp(kind, "fields") == 0)
        return rule_read_defaults(context, section, &provider->defaults, err);
    return INI_FAIL(
        err, section, NULL,
        "unknown section; a provider file takes [provider], [signature], [answer], [event], "
        "[amounts], [fields], [shop], [rule NAME], [notice NAME], [subscription NAME], "
        "[subscription_statuses], [balance NAME], [export NAME], [row NAME], [api], [list NAME], "
        "[lookup NAME] and [object NAME]");
}

static bool read_file(struct arena *arena, const char *path, struct span text,
                      struct provider *provider, const struct ini_section **head,
                      struct error *err);

/* Only built-in files can be extended, and they form no cycle. */
static bool inherit(const struct settings_context *context, const struct ini_section *head,
                    struct provider *provider, struct error *err) {
    struct provider own = {0};
    if (!settings_apply(context, head, provider_settings, &own, err))
        return false;
    if (own.base == NULL)
        return true;
    const struct embedded_file *file = provider_builtin(own.base);
    if (file == NULL)
        return INI_FAIL(err, head, "extends",
                        "is not built in; choose one that `paidonce providers` lists");
    return read_file(context->arena, file->name, (struct span){file->text, file->size}, provider,
                     &head, err);
}

static bool read_file(struct arena *arena, const char *path, struct span text,
                      struct provider *provider, const struct ini_section **head,
                      struct error *err) {
    struct settings_context context = {.arena = arena};
    struct ini_file file;
    if (!ini_file_parse(arena, path, text, &file, err))
        return false;
    if (file.count == 0 || strcmp(file.items[0].kind, "provider") != 0)
        return FAIL(err, CAUSE_CONFIG, "%s:1: [provider]: is missing; start with it and format = 2",
                    path);
    *head = &file.items[0];
    if (!inherit(&context, *head, provider, err))
        return false;
    struct added added = {0};
    for (size_t i = 0; i < file.count; i++)
        if (!read_section(&context, &file.items[i], provider, &added, err))
            return false;
    rulebook_prepend(arena, &provider->rules, added.rules);
    rulebook_prepend(arena, &provider->subscriptions.rules, added.subscription_rules);
    return true;
}

bool provider_parse(struct arena *arena, const char *path, struct span text,
                    struct provider *provider, struct error *err) {
    *provider = (struct provider){.secret_name = "the webhook's secret"};
    const struct ini_section *head;
    if (!read_file(arena, path, text, provider, &head, err))
        return false;
    if (provider->name == NULL ||
        (ini_find(head, "name") == NULL && provider->rules.count > 0 &&
         text_equal(provider->base, "standard-webhooks"))) /* which many providers share */
        return INI_FAIL(err, head, "name", "is missing; add, for example, name = acme-pay");
    if (provider->schemes.count == 0 && !notice_rules_take_unsigned(provider->notices))
        return INI_FAIL(err, head, NULL, "the file has no [signature] section; add one");
    if (provider->event_id.count == 0 || provider->event_type.count == 0)
        return INI_FAIL(err, head, NULL, "add an [event] section with id = /id and type = /type");
    if (!rulebook_complete(provider->rules, &provider->defaults, err) ||
        !rulebook_complete(provider->subscriptions.rules, &provider->defaults, err))
        return false;
    for (size_t i = 0; i < provider->balance_rules.count; i++)
        if (!balance_rule_complete(&provider->balance_rules.items[i],
                                   &provider->defaults.fields[FIELD_PAYMENT], err))
            return false;
    if (provider->format == BODY_FORM && provider->api.url != NULL)
        return INI_FAIL(err, provider->api.section, NULL,
                        "an API's objects are JSON; write body = either under [event]");
    return api_complete(&provider->api, err) &&
           notice_rules_check(provider->notices, &provider->api, err) &&
           signed_fields_check(provider, head, err);
}

bool provider_parse_builtin(struct arena *arena, const struct embedded_file *file,
                            struct provider *provider, struct error *err) {
    bool ok =
        provider_parse(arena, file->name, (struct span){file->text, file->size}, provider, err);
    provider->base = file->name;
    return ok;
}

const struct embedded_file *provider_builtin(const char *name) {
    for (const struct embedded_file *file = builtin_providers; file->name != NULL; file++)
        if (strcasecmp(file->name, name) == 0)
            return file;
    return NULL;
}

const struct rule *provider_rule_for(const struct provider *provider, enum fact fact) {
    for (size_t i = 0; i < provider->rules.count; i++)
        if ((provider->rules.items[i].facts & BIT(fact)) && !rule_parent(&provider->rules.items[i]))
            return &provider->rules.items[i];
    return NULL;
}

bool provider_trusts_body(const struct provider *provider, const struct scheme *scheme) {
    return provider->notices.count == 0 || scheme_covers(scheme, PART_BODY, NULL);
}

bool provider_trusts_any_body(const struct provider *provider) {
    for (size_t i = 0; i < provider->schemes.count; i++)
        if (provider_trusts_body(provider, &provider->schemes.items[i]))
            return true;
    return false;
}

int provider_decimals(const struct provider *provider, const char *currency) {
    if (!provider->minor_units)
        return -1;
    int any = currency_decimals(currency), named = -1;
    for (size_t i = 0; i < provider->decimals.count; i++) {
        const struct decimals *entry = &provider->decimals.items[i];
        if (strcmp(entry->currency, currency) == 0)
            named = entry->count;
        else if (strcmp(entry->currency, "*") == 0)
            any = entry->count;
    }
    return named >= 0 ? named : any;
}

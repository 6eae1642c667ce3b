#include "config/source.h"

#include "base/timestamp.h"
#include "config/secret.h"
#include "config/topic.h"
#include "rules/metadata.h"
#include "rules/rulebook.h"

#include <ctype.h>
#include <string.h>

static bool is_plain_name(const char *name) {
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) ||
           (size > 0 && name[size] && strchr("-_.", name[size])))
        size++;
    return name[size] == '\0' && size <= SOURCE_NAME_BYTES;
}

static bool read_provider(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    const struct embedded_file *builtin = provider_builtin(value);
    if (builtin != NULL)
        return provider_parse_builtin(context->arena, builtin, target, err);
    if (strpbrk(value, "/.") == NULL)
        return FAIL(err, CAUSE_CONFIG,
                    "is neither built in (see `paidonce providers`) nor a path such as acme.ini");
    const char *path;
    struct span text;
    return settings_read_named_file(context, value, &path, &text, err) &&
           provider_parse(context->arena, path, text, target, err);
}

/* Unlike other durations, it may be 0. */
static bool read_grace(const struct settings_context *context, const char *value, void *target,
                       struct error *err) {
    (void)context;
    *(int64_t *)target = 0;
    return text_equal(value, "0") || duration_parse(value, target) ||
           FAIL(err, CAUSE_CONFIG, "must be a whole number with a unit: s, m, h or d");
}

#define AT(member) offsetof(struct source, member)
static const struct setting settings[] = {
    {"provider", read_provider, AT(provider), "stripe", SETTING_REQUIRED | SETTING_NAMES_A_FILE},
    SECRET_SETTINGS("secret", AT(secrets), SETTING_REPEATS),
    {"scope", setting_text, AT(scope), "second-account", 0},
    {"order_prefix", setting_text, AT(order_prefix), "shop-", 0},
    {"site_url", setting_url, AT(site_url), "https://shop.example", 0},
    {"order_field", setting_text, AT(order_field), "orderCode", SETTING_FREE_TEXT},
    {"public_url", setting_url, AT(public_url), "https://shop.example/hooks/shop", 0},
    {"account", setting_text, AT(account), "acme", 0},
    {"window", setting_duration, AT(window_s), "5m", 0},
    {"forward", setting_event_types, AT(forward), "customer.*, invoice.payment_failed", 0},
    {"connected_accounts", setting_words, AT(connected_accounts), "acct_1A2b, acct_3C4d", 0},
    {"gateways", setting_words, AT(gateways), "stripe, stripe_*", 0},
    {"subscriptions", setting_flag, AT(subscriptions), "yes", 0},
    {"unchecked", setting_unchecked, AT(unchecked), "amount", 0},
    {"grace", read_grace, AT(grace_s), "3d", 0},
    SECRET_SETTINGS("api_key", AT(api_keys), 0),
    {"fetches_per_second", setting_count, AT(fetches_per_second), "10", 0},
    {"api_url", setting_url, AT(api_url), "https://api.provider.example", 0},
    {0},
};

static bool fit_schemes(struct source *source, struct error *err) {
    struct schemes schemes = source->provider.schemes;
    bool signs_time = false;
    for (struct scheme *scheme = schemes.items; scheme < schemes.items + schemes.count; scheme++) {
        if (scheme_signs_url(scheme) && source->public_url == NULL)
            return INI_FAIL(
                err, source->section, "public_url",
                "is missing, and this provider signs it; add the URL exactly as registered");
        signs_time |= scheme_has_timestamp(scheme);
        if (source->window_s > 0)
            scheme->window_s = source->window_s;
    }
    return source->window_s == 0 || signs_time ||
           INI_FAIL(err, source->section, "window",
                    "this provider signs no time; remove this line");
}

/* The source's account replaces the one that rules about messages would read. */
static bool fit_account(struct arena *arena, struct source *source, struct error *err) {
    if (source->account == NULL)
        return true;
    struct expression account = {.written = "the source's account"};
    struct terms *terms = ARENA_PUSH(arena, account);
    *ARENA_PUSH(arena, *terms) = (struct term){.kind = TERM_LITERAL, .text = source->account};
    struct rules rules = source->provider.rules;
    bool is_used = false;
    for (struct rule *rule = rules.items; rule < rules.items + rules.count; rule++)
        if (rule->facts & (BIT(FACT_MESSAGE) | BIT(FACT_DEBIT) | BIT(FACT_CREDIT))) {
            rule->fields[FIELD_ACCOUNT] = account;
            is_used = true;
        }
    return is_used || INI_FAIL(err, source->section, "account",
                               "this provider reports no message or debit; remove this line");
}

static bool fit_metadata(struct arena *arena, struct source *source, struct error *err) {
    static const char no_metadata[] = "this provider's rules read no metadata; remove this line";
    const char *key = source->order_field;
    if (source->site_url != NULL && !metadata_find_site(arena, &source->provider))
        return INI_FAIL(err, source->section, "site_url", no_metadata);
    if (key != NULL &&
        (strpbrk(key, "/~*{};\"") || strstr(key, "# ") || text_after(key, "metadata.")))
        return INI_FAIL(err, source->section, "order_field",
                        "must be one key of the metadata, with no path and no comment; write, for "
                        "example, order_field = orderCode");
    return key == NULL || metadata_set_order_key(arena, &source->provider, key) ||
           INI_FAIL(err, source->section, "order_field", no_metadata);
}

/* A shop's api_url is its own address. Whoever adds the start of the API's paths means the same. */
static bool fit_shop(struct arena *arena, struct source *source, struct error *err) {
    const struct provider *provider = &source->provider;
    if (provider->shop.section == NULL)
        return source->gateways.count == 0 ||
               INI_FAIL(err, source->section, "gateways",
                        "belongs to the source of a shop, such as WooCommerce; move it there");
    if (source->gateways.count == 0)
        source->gateways = provider->shop.gateways;
    if (source->api_url == NULL || provider->api.lists.count == 0)
        return source->api_keys.count == 0 || source->api_url != NULL ||
               INI_FAIL(err, source->section, "api_url",
                        "is missing; add the shop's address, as in api_url = https://shop.example");
    const char *path = provider->api.lists.items[0].path;
    const char *start =
        strstr(source->api_url, arena_copy(arena, path, 1 + strcspn(path + 1, "/?")));
    if (start != NULL && start[-1] != '/')
        source->api_url = arena_copy(arena, source->api_url, (size_t)(start - source->api_url));
    return true;
}

/* Unsigned notices need no secret. All notices need an api_key, which a source can do without only
 * if whole bodies are signed for it. */
static bool fit_keys(const struct settings_context *context, struct source *source,
                     struct error *err) {
    const struct provider *provider = &source->provider;
    const struct ini_section *section = source->section;
    bool has_secret = source->secrets.count > 0;
    if (source->api_keys.count > 1)
        return INI_FAIL(err, section, "api_key", "is given in more than one way; keep one");
    if (has_secret && provider->schemes.count == 0)
        return INI_FAIL(err, section, "secret",
                        "this provider signs nothing; remove it, and put its key in api_key");
    if ((has_secret ||
         !(provider->schemes.count == 0 || notice_rules_need_no_secret(provider->notices))) &&
        !secrets_to_keys(context, section, source->secrets, provider->schemes.items, &source->keys,
                         err))
        return false;
    return context->without_secrets || source->api_keys.count > 0 ||
           (has_secret && provider_trusts_any_body(provider)) ||
           INI_FAIL(err, section, "api_key",
                    "is missing, and only this provider's API can say what was paid; add api_key, "
                    "api_key_file or api_key_env");
}

/* Keeps the rules that are for this source. Its key may not have been loaded. */
static bool fit_rules(struct source *source, struct error *err) {
    const struct ini_section *section = source->section;
    struct provider *provider = &source->provider;
    bool has_key = ini_find(section, "api_key") || ini_find(section, "api_key_file") ||
                   ini_find(section, "api_key_env");
    if (!has_key) {
        size_t all = provider->rules.count + provider->subscriptions.rules.count;
        rulebook_drop(&provider->rules, FOR_HAS_API_KEY);
        rulebook_drop(&provider->subscriptions.rules, FOR_HAS_API_KEY);
        source->lacks_rules = provider->rules.count + provider->subscriptions.rules.count < all;
    }
    if (has_key || source->unchecked.amount)
        rulebook_drop(&provider->rules, FOR_NEEDS_API_KEY);
    for (size_t i = 0; i < provider->rules.count; i++)
        source->lacks_api_key |= provider->rules.items[i].audience == FOR_NEEDS_API_KEY;
    return !has_key || source->api_url != NULL || !text_equal(provider->api.url, API_OWN_URL) ||
           INI_FAIL(err, section, "api_url",
                    "is missing; add the address of your own server or store, such as "
                    "api_url = https://pay.shop.example");
}

bool source_read(const struct settings_context *context, const struct ini_section *section,
                 struct source *source, struct error *err) {
    *source = (struct source){
        .section = section, .name = section->name, .fetches_per_second = 10, .grace_s = 3 * DAY_S};
    if (!is_plain_name(source->name))
        return INI_FAIL(err, section, NULL,
                        "the name goes into a URL; use up to 63 letters, digits, -, _ and .");
    if (strcmp(source->name, "health") == 0)
        return INI_FAIL(err, section, NULL, "this name is the health check's; choose another");
    if (!settings_apply(context, section, settings, source, err))
        return false;

    source->scope = source->scope ? source->scope : source->provider.name;
    if (!is_plain_name(source->scope))
        return INI_FAIL(err, section, "scope",
                        "it, or else the provider's name, must be up to 63 letters, digits, -, _ "
                        "and .; change it");
    if (!fit_schemes(source, err) || !fit_account(context->arena, source, err) ||
        !fit_metadata(context->arena, source, err) || !fit_shop(context->arena, source, err))
        return false;
    if (source->connected_accounts.count > 0 && source->provider.event_owner.count == 0)
        return INI_FAIL(err, section, "connected_accounts",
                        "this provider's events name no account; remove this line");
    if (source->subscriptions && source->provider.subscriptions.rules.count == 0)
        return INI_FAIL(err, section, "subscriptions",
                        "this provider's file has no [subscription] rules; remove this line");
    if (!source->subscriptions)
        api_drop_subscriptions(&source->provider.api);
    source->provider.admitted_owners = source->connected_accounts;
    return fit_rules(source, err) && fit_keys(context, source, err);
}

const char *source_reference(struct arena *arena, const struct source *source, const char *order) {
    return arena_printf(arena, "%s%s", source->order_prefix ? source->order_prefix : "", order);
}

static bool check_pair(const struct source *older, const struct source *newer, struct error *err) {
    const struct provider *provider = &newer->provider;
    const struct source *unstated = !ini_find(newer->section, "scope")   ? newer
                                    : !ini_find(older->section, "scope") ? older
                                                                         : NULL;
    if (unstated != NULL && text_equal(provider->name, older->provider.name) &&
        !provider->global_ids)
        return INI_FAIL(err, unstated->section, "scope",
                        "is missing: sources %s and %s both use %s, whose ids may repeat between "
                        "accounts. State a scope in each: the same for one account, different for "
                        "two. The older source keeps its keys with scope = %s",
                        older->name, newer->name, provider->name, provider->name);
    /* An event is judged once per scope, so all its sources must judge alike. */
    const char *unlike = !text_equal(older->order_prefix, newer->order_prefix) ? "order_prefix"
                         : !text_equal(older->site_url, newer->site_url)       ? "site_url"
                         : !text_equal(older->order_field, newer->order_field) ? "order_field"
                         : older->subscriptions != newer->subscriptions        ? "subscriptions"
                                                                               : NULL;
    if (text_equal(older->scope, newer->scope) && unlike != NULL)
        return INI_FAIL(
            err, newer->section, unlike,
            "differs from that of source %s, which has the same scope; make them equal, "
            "or give separate accounts separate scopes",
            older->name);
    return true;
}

static bool check_live(const struct source *source, struct error *err) {
    const struct {
        const char *setting;
        struct words values;
    } keys[] = {{"secret", source->secrets}, {"api_key", source->api_keys}};
    for (size_t i = 0; i < COUNT(keys); i++)
        for (size_t k = 0; k < keys[i].values.count; k++)
            if (patterns_match(source->provider.test_key_forms, keys[i].values.items[k]))
                return INI_FAIL(err, source->section, keys[i].setting,
                                "is for the provider's test mode, whose payments would pay real "
                                "orders; use the live one, or set [database] mode = test");
    return true;
}

bool sources_check(const struct source *sources, size_t count, bool test_mode, struct error *err) {
    for (size_t i = 0; !test_mode && i < count; i++)
        if (!check_live(&sources[i], err))
            return false;
    for (size_t newer = 1; newer < count; newer++)
        for (size_t older = 0; older < newer; older++)
            if (!check_pair(&sources[older], &sources[newer], err))
                return false;
    return true;
}

#include "rules/metadata.h"

#include <string.h>
#include <strings.h>

/* The pointer with `key` in place of the order's, or NULL if it does not lead to that. */
static const char *rekeyed(struct arena *arena, const char *pointer, const char *key) {
    static const char *const ends[] = {"metadata/order_id", "metadata/orderId",
                                       "/custom_data/order_id", "/notes/order_id"};
    size_t size = pointer ? strlen(pointer) : 0;
    for (size_t i = 0; i < COUNT(ends); i++)
        if (size >= strlen(ends[i]) && text_equal(pointer + size - strlen(ends[i]), ends[i]))
            return arena_printf(arena, "%.*s/%s", (int)(strrchr(pointer, '/') - pointer), pointer,
                                key);
    return NULL;
}

static void add_sites(struct arena *arena, struct rules rules, struct expression *sites) {
    struct words known = {0};
    for (size_t i = 0; i < rules.count; i++) {
        const struct expression *order = &rules.items[i].fields[FIELD_ORDER];
        for (size_t k = 0; k < order->count; k++) {
            const char *site = rekeyed(arena, order->items[k].items->text, "site_url");
            if (site == NULL || words_contain(known, site))
                continue;
            *ARENA_PUSH(arena, known) = site;
            struct terms *terms = ARENA_PUSH(arena, *sites);
            *ARENA_PUSH(arena, *terms) = (struct term){.kind = TERM_POINTER, .text = site};
        }
    }
}

bool metadata_find_site(struct arena *arena, struct provider *provider) {
    provider->event_site = (struct expression){.written = "the metadata's site_url"};
    add_sites(arena, provider->rules, &provider->event_site);
    add_sites(arena, provider->subscriptions.rules, &provider->event_site);
    return provider->event_site.count > 0;
}

static bool rekey_pointer(struct arena *arena, const char **pointer, const char *key) {
    const char *changed = rekeyed(arena, *pointer, key);
    *pointer = changed ? changed : *pointer;
    return changed != NULL;
}

static bool rekey_rules(struct arena *arena, struct rules rules, const char *key) {
    bool is_found = false;
    for (struct rule *rule = rules.items; rule < rules.items + rules.count; rule++) {
        const struct expression *order = &rule->fields[FIELD_ORDER];
        for (size_t i = 0; i < order->count; i++)
            is_found |= rekey_pointer(arena, &order->items[i].items->text, key);
        for (size_t i = 0; i < rule->conditions.count; i++)
            rekey_pointer(arena, &rule->conditions.items[i].pointer, key);
    }
    return is_found;
}

/* An export has a column for each key, or all of them as JSON in one. */
static void rekey_columns(struct arena *arena, const struct expression *order, const char *key) {
    for (size_t i = 0; i < order->count; i++) {
        struct term *term = order->items[i].items;
        const char *bracket = term->column ? strstr(term->column, "[order_id]") : NULL;
        if (bracket != NULL)
            term->column =
                arena_printf(arena, "%.*s[%s]", (int)(bracket - term->column), term->column, key);
        else if (term->column != NULL && text_equal(term->text, "/order_id"))
            term->text = arena_printf(arena, "/%s", key);
    }
}

bool metadata_set_order_key(struct arena *arena, struct provider *provider, const char *key) {
    for (size_t i = 0; i < provider->exports.count; i++)
        rekey_columns(arena, &provider->exports.items[i].fields[EXPORT_ORDER], key);
    provider->plain_order =
        arena_printf(arena, "{%s (metadata)} | {%s} | {order} | {client reference id}", key, key);
    bool is_found = rekey_rules(arena, provider->rules, key);
    return rekey_rules(arena, provider->subscriptions.rules, key) || is_found;
}

static struct span site_of(const char *url) {
    const char *after_scheme = strstr(url, "://");
    struct span site = text_trim(span_of(after_scheme ? after_scheme + 3 : url));
    size_t www = site.size > 4 && strncasecmp(site.data, "www.", 4) == 0 ? 4 : 0;
    site = (struct span){site.data + www, site.size - www};
    while (site.size > 0 && site.data[site.size - 1] == '/')
        site.size--;
    return site;
}

bool metadata_sites_differ(const char *one, const char *other) {
    if (one == NULL || other == NULL || *one == '\0' || *other == '\0')
        return false;
    struct span a = site_of(one), b = site_of(other);
    return a.size != b.size || strncasecmp(a.data, b.data, a.size) != 0;
}

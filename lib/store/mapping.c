#include "store/mapping.h"

#include "base/json.h"

static struct json_object *decimals_by_currency(struct arena *arena) {
    struct json_object *decimals = memory_must(json_object_new_object());
    struct words hundredths = text_split(arena, currencies_in_hundredths, " ");
    for (size_t i = 0; i < hundredths.count; i++)
        json_add_integer(decimals, hundredths.items[i], 2);
    for (const struct currency_exception *row = currency_exceptions; row->code != NULL; row++)
        json_add_integer(decimals, row->code, row->decimals);
    return decimals;
}

/* A setting that is absent, or at its default, has no member. */
const char *mapping_of_orders(struct arena *arena, const struct orders_config *orders) {
    const struct {
        const char *name, *value;
    } members[] = {
        {"table", orders->table},
        {"id_column", orders->id_column},
        {"where", orders->where},
        {"state_column", orders->state_column},
        {"paid", orders->paid},
        {"refunded", orders->refunded},
        {"paid_if", orders->paid_if},
        {"payable_if", orders->payable_if},
        {"amount_column", orders->amount_column},
        {"amount_sql", orders->amount_sql},
        {"amount_unit", orders->minor_units ? "minor" : NULL},
        {"currency_column", orders->currency_column},
        {"currency_sql", orders->currency_sql},
        {"currency", orders->currency},
        {"set_paid", orders->set_paid},
        {"set_refunded", orders->set_refunded},
        {"on_paid", orders->on_paid},
        {"read_only", orders->update ? NULL : "yes"},
        {"watch_only", orders->watch_only ? "yes" : NULL},
        {"unchecked_amount", orders->unchecked.amount ? "yes" : NULL},
        {"unchecked_currency", orders->unchecked.currency ? "yes" : NULL},
        {"whole_payments_only", orders->part_payments ? NULL : "yes"},
    };
    struct json_object *mapping = memory_must(json_object_new_object());
    for (size_t i = 0; i < COUNT(members); i++)
        json_add_text(mapping, members[i].name, members[i].value);
    json_add_words(mapping, "payable", orders->payable);
    if (orders->paid_states.count > 0)
        json_add_words(mapping, "paid_states", orders->paid_states);
    json_add(mapping, "decimals", decimals_by_currency(arena));
    return json_finish(arena, mapping);
}

static struct json_object *sources_json(const struct config *config) {
    struct json_object *sources = memory_must(json_object_new_object());
    for (size_t i = 0; i < config->sources.count; i++) {
        const struct source *source = &config->sources.items[i];
        struct json_object *settings = memory_must(json_object_new_object());
        json_add_text(settings, "scope", source->scope);
        json_add_boolean(settings, "has_api_key", source->api_keys.count > 0);
        json_add_text(settings, "lacks_api_key", source->lacks_api_key ? "true" : NULL);
        json_add_integer(settings, "grace", source->grace_s);
        if (source->provider.shop.section != NULL)
            json_add_words(settings, "gateways", source->gateways);
        json_add(sources, source->name, settings);
    }
    return sources;
}

const char *mapping_of_settings(struct arena *arena, const struct config *config) {
    struct json_object *settings = memory_must(json_object_new_object()),
                       *low = memory_must(json_object_new_object()),
                       *handlers = memory_must(json_object_new_object());
    json_add_integer(settings, "wait_for", config->orders.wait_for_s);
    json_add_integer(settings, "agree_within", config->orders.agree_within_s);
    for (size_t i = 0; i < config->low_balances.count; i++)
        json_add_text(low, config->low_balances.items[i].currency,
                      config->low_balances.items[i].amount);
    json_add(settings, "low_balance", low);
    for (size_t i = 0; i < config->handlers.count; i++)
        json_add_words(handlers, config->handlers.items[i].name, config->handlers.items[i].topics);
    json_add(settings, "handlers", handlers);
    json_add(settings, "sources", sources_json(config));
    return json_finish(arena, settings);
}

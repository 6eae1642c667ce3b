#include "store/mapping.h"

#include "base/json.h"

const char *mapping_of_orders(struct arena *arena, const struct orders_config *orders) {
    struct json_object *mapping = json_object_new_object();
    json_add_text(mapping, "table", orders->table);
    json_add_text(mapping, "id_column", orders->id_column);
    json_add_text(mapping, "state_column", orders->state_column);
    json_add_text(mapping, "amount_column", orders->amount_column);
    json_add_text(mapping, "currency_column", orders->currency_column);
    json_add_text(mapping, "currency", orders->currency);
    json_add_text(mapping, "paid", orders->paid);
    json_add_text(mapping, "refunded", orders->refunded);
    json_add_words(mapping, "payable", orders->payable);
    if (orders->minor_units) {
        struct json_object *decimals = json_object_new_object();
        for (const struct currency_exception *row = currency_exceptions; row->code != NULL; row++)
            json_add_integer(decimals, row->code, row->decimals);
        json_object_object_add(mapping, "decimals", decimals);
    }
    return json_finish(arena, mapping);
}

const char *mapping_of_settings(struct arena *arena, const struct config *config) {
    struct json_object *settings = json_object_new_object(), *low = json_object_new_object();
    json_add_integer(settings, "wait_for", config->orders.wait_for_s);
    for (size_t i = 0; i < config->low_balances.count; i++)
        json_add_text(low, config->low_balances.items[i].currency,
                      config->low_balances.items[i].amount);
    json_object_object_add(settings, "low_balance", low);
    struct json_object *handlers = json_object_new_object();
    for (size_t i = 0; i < config->handlers.count; i++)
        json_add_words(handlers, config->handlers.items[i].name, config->handlers.items[i].topics);
    json_object_object_add(settings, "handlers", handlers);
    return json_finish(arena, settings);
}

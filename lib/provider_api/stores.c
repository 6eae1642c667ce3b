#include "provider_api/stores.h"

#include "provider_api/pager.h"

/* NULL if the body names none. */
static const char *store_in(struct arena *arena, const struct api *api, struct span body) {
    struct json_object *event = document_parse_json(body, &(struct error){0});
    const char *store = event ? item_text(&(struct item){NULL, event}, api->store) : NULL;
    store = store ? arena_text(arena, store) : NULL;
    json_object_put(event);
    return store;
}

static bool read_own(struct api_stores *stores, const struct api_client *client,
                     struct error *err) {
    struct rows *rows = db_query(client->db, "SELECT * FROM paidonce.reconcile_latest_bodies($1)",
                                 DB_ARGS(client->source->scope), err);
    if (rows == NULL)
        return false;
    for (int i = 0; i < rows_count(rows); i++) {
        struct arena arena = {0};
        const char *store =
            store_in(&arena, &client->source->provider.api, rows_bytes(&arena, rows, i, "body"));
        if (store != NULL && !words_contain(stores->own, store))
            *ARENA_PUSH(&stores->arena, stores->own) = arena_text(&stores->arena, store);
        arena_free(&arena);
    }
    rows_free(rows);
    return true;
}

/* An API that has no list of stores is taken to have one store. */
static bool require_one_store(struct arena *arena, struct api_client *client, struct error *err) {
    struct api_requests lookups = client->source->provider.api.lookups;
    for (size_t i = 0; i < lookups.count; i++) {
        if (!words_contain(lookups.items[i].reasons, "stores"))
            continue;
        struct api_pager pager = {.request = &lookups.items[i]};
        struct api_page page;
        bool is_read = api_pager_read(client, arena, &pager, &page, err);
        json_object_put(page.answer);
        if (!is_read)
            return err->cause == CAUSE_NOT_FOUND;
        return page.objects.count <= 1 ||
               FAIL(err, CAUSE_CONFIG,
                    "source %s: the api_key sees several stores, and no webhook has yet said which "
                    "is this shop's; wait for one, or have the provider send one again",
                    client->source->name);
    }
    return true;
}

bool api_stores_judge(struct api_stores *stores, struct api_client *client, struct span body,
                      bool *is_other, struct error *err) {
    const struct api *api = &client->source->provider.api;
    struct arena arena = {0};
    const char *store = api->store ? store_in(&arena, api, body) : NULL;
    if (store != NULL && !stores->is_known)
        stores->is_known = read_own(stores, client, err) &&
                           (stores->own.count > 0 || require_one_store(&arena, client, err));
    *is_other = store != NULL && stores->own.count > 0 && !words_contain(stores->own, store);
    arena_free(&arena);
    return store == NULL || stores->is_known;
}

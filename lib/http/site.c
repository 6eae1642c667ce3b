#include "http/site.h"

#include "config/locate.h"

#include <stdlib.h>
#include <string.h>

void site_close(struct site *site) {
    db_close(site->db);
    config_free(site->config);
    watch_free(&site->refused);
    free(site->checked_root);
    *site = (struct site){.program = site->program, .given = site->given, .use = site->use};
}

static bool load(struct site *site, const char *path, struct error *err) {
    struct watch tried = {0};
    struct config *config;
    struct db *db = db_open_configured(path, site->use, &config, &tried, err);
    if (db != NULL) {
        site_close(site);
        site->config = config;
        site->db = db;
        return true;
    }
    watch_free(&site->refused);
    site->refused = tried;
    return false;
}

bool site_refresh(struct site *site, const struct exchange *exchange, struct error *err) {
    const struct watch *watch = site->refused.count > 0 ? &site->refused
                                : site->config          ? &site->config->watch
                                                        : NULL;
    if (watch != NULL && !watch_changed(watch)) {
        if (site->config == NULL)
            *err = site->refusal;
        return site->config != NULL;
    }
    const char *given = watch ? watch->items[0].path : site->given;
    if (given == NULL && exchange != NULL)
        given = exchange_variable(exchange, "PAIDONCE_CONFIG");
    struct arena arena = {0};
    const char *path = config_locate(&arena, given, site->program, err);
    bool ok = path != NULL && load(site, path, err);
    arena_free(&arena);
    if (!ok)
        site->refusal = *err;
    return ok;
}

bool site_usable(struct site *site, const struct exchange *exchange, struct error *err) {
    if (site->config == NULL) {
        *err = site->refusal;
        return false;
    }
    const char *root = exchange_variable(exchange, "DOCUMENT_ROOT");
    if (root == NULL || text_equal(root, site->checked_root))
        return true;
    for (size_t i = 0; i < site->config->watch.count; i++) /* the others may hold secrets too */
        if (!config_is_private(i == 0 ? site->config->path : site->config->watch.items[i].path,
                               root, err))
            return false;
    free(site->checked_root);
    site->checked_root = memory_must(strdup(root));
    return true;
}

#include "rules/api_description.h"

#include "base/sections.h"
#include "rules/placeholder.h"

#include <json-c/json.h>
#include <string.h>

static bool read_pointer(const struct settings_context *context, const char *value, void *target,
                         struct error *err) {
    return (text_is_pointer(value) || FAIL(err, CAUSE_CONFIG, "must be a /pointer")) &&
           setting_text(context, value, target, err);
}

/* Its slash ends the host's name, so that no value can lead a key elsewhere. */
static bool read_path(const struct settings_context *context, const char *value, const char *names,
                      const char **path, struct error *err) {
    *path = value;
    if (*value != '/' || strpbrk(value, " \t#") != NULL)
        return FAIL(err, CAUSE_CONFIG, "must be a path that starts with /, without spaces or #");
    return placeholders_check(context->arena, value, names, err);
}

static bool read_lookup_path(const struct settings_context *context, const char *value,
                             void *target, struct error *err) {
    return read_path(context, value, "id until", target, err);
}

static bool read_list_path(const struct settings_context *context, const char *value, void *target,
                           struct error *err) {
    return read_path(context, value,
                     "id since until since_unix until_unix first_day day_after year month day",
                     target, err);
}

static bool read_post(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    struct api_request *list = target;
    list->is_posted = true;
    return read_list_path(context, value, &list->path, err);
}

static bool goes_by_orders(const char *for_each) {
    return text_equal(for_each, API_UNPAID_ORDERS) || text_equal(for_each, API_PAID_ORDERS);
}

static bool read_url(const struct settings_context *context, const char *value, void *target,
                     struct error *err) {
    return (text_equal(value, API_OWN_URL) ? setting_text : setting_url)(context, value, target,
                                                                         err);
}

static bool read_for_each(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    return goes_by_orders(value) ? setting_text(context, value, target, err)
                                 : read_path(context, value, "", target, err);
}

static bool read_auth(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    static const char *const names[] = {[AUTH_BEARER] = "bearer",
                                        [AUTH_BASIC] = "basic",
                                        [AUTH_HEADER] = "header",
                                        [AUTH_OAUTH] = "oauth"};
    struct api_auth *auth = target;
    struct words words = text_split(context->arena, value, " \t");
    size_t kind;
    if (!settings_choose(words.count > 0 ? words.items[0] : "", names, COUNT(names), &kind, err))
        return false;
    const char *prefix =
        kind == AUTH_HEADER && words.count == 3 ? words.items[--words.count] : NULL;
    *auth = (struct api_auth){kind, words.items[words.count - 1], prefix};
    if (words.count != (kind >= AUTH_HEADER ? 2 : 1))
        return FAIL(err, CAUSE_CONFIG, "header takes a name, oauth a path, and the others nothing");
    return kind != AUTH_OAUTH || read_path(context, auth->where, "", &auth->where, err);
}

/* One of a name that is there already takes its place. */
static bool read_header(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    struct headers *headers = target;
    size_t size = strcspn(value, ": \t"), place = 0;
    if (size == 0 || value[size] != ':' || value[size + 1] == '\0')
        return FAIL(err, CAUSE_CONFIG, "must be a name, a colon and a value");
    struct header header = {arena_copy(context->arena, value, size),
                            text_trim(span_of(value + size + 1)).data};
    while (place < headers->count && !text_equal(headers->items[place].name, header.name))
        place++;
    *(place < headers->count ? &headers->items[place] : ARENA_PUSH(context->arena, *headers)) =
        header;
    return true;
}

static bool read_envelope(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    static const char *const names[] = {"@object", "@parent", "@id",     "@type",
                                        "@time",   "@owner",  "@version"};
    struct json_object *parsed = document_parse_json(span_of(value), err);
    if (parsed == NULL)
        return FAIL(err, CAUSE_CONFIG, "must be a JSON object, on one line");
    json_object_put(parsed);
    size_t index;
    for (const char *at = value; (at = strstr(at, "\"@")) != NULL; at++)
        if (!settings_choose(arena_copy(context->arena, at + 1, strcspn(at + 1, "\"")), names,
                             COUNT(names), &index, err)) {
            error_wrap(err, "a string that starts with @");
            return false;
        }
    return setting_text(context, value, target, err);
}

static bool read_next(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    struct api_next *next = target;
    const char *sign = strstr(value, "={");
    *next = (struct api_next){.kind = NEXT_NONE};
    if (*value == '\0')
        return true;
    if (sign == NULL || sign == value || strchr(value, '}') != value + strlen(value) - 1)
        return FAIL(err, CAUSE_CONFIG, "must be one parameter, =, and one value between { and }");
    next->parameter = arena_copy(context->arena, value, (size_t)(sign - value));
    next->cursor = arena_copy(context->arena, sign + 2, strlen(sign + 2) - 1);
    next->kind = text_equal(next->cursor, "last_id")  ? NEXT_LAST_ID
                 : text_equal(next->cursor, "page")   ? NEXT_PAGE
                 : text_equal(next->cursor, "offset") ? NEXT_OFFSET
                                                      : NEXT_CURSOR;
    return placeholders_check(context->arena, value, "last_id page offset", err);
}

static bool read_items(const struct settings_context *context, const char *value, void *target,
                       struct error *err) {
    struct api_request *request = target;
    const char *star = strstr(value, "/*");
    request->has_many = star != NULL;
    request->items = star ? arena_copy(context->arena, value, (size_t)(star - value)) : value;
    return (*value == '/' && (star == NULL || star[2] == '\0')) ||
           FAIL(err, CAUSE_CONFIG, "must be a pointer, which ends in /* if it is to a list");
}

static bool read_type(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    return placeholders_check(context->arena, value, "", err) &&
           setting_text(context, value, target, err);
}

static bool read_time(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    struct api_object *object = target;
    object->is_timed_now = text_equal(value, "@now");
    return object->is_timed_now || expression_read(context, value, &object->time, err);
}

static bool read_optional(const struct settings_context *context, const char *value, void *target,
                          struct error *err) {
    bool is_optional = false, warns = text_equal(value, "warn");
    if (!warns && !setting_flag(context, value, &is_optional, err))
        return FAIL(err, CAUSE_CONFIG, "must be yes, no or warn");
    *(enum api_need *)target = warns ? LIST_MISSED : is_optional ? LIST_OPTIONAL : LIST_REQUIRED;
    return true;
}

#define AT(member) offsetof(struct api, member)
static const struct setting api_settings[] = {
    {"url", read_url, AT(url), "https://api.provider.example", 0},
    {"test_url", setting_url, AT(test_url), "https://sandbox.provider.example", 0},
    {"auth", read_auth, AT(auth), "header X-Api-Key", 0},
    {"header", read_header, AT(headers), "Acme-Version: 2", SETTING_REPEATS},
    {"owner_header", setting_text, AT(owner_header), "Acme-Account", SETTING_MAY_BE_EMPTY},
    {"version_header", setting_text, AT(version_header), "Acme-Version", SETTING_MAY_BE_EMPTY},
    {"reach", setting_duration, AT(reach_s), "90d", 0},
    {"omits_empty_lists", setting_flag, AT(omits_empty_lists), "yes", 0},
    {"mixes_modes", setting_flag, AT(mixes_modes), "yes", 0},
    {"store", read_pointer, AT(store), "/data/store_id", 0},
    {"envelope", read_envelope, AT(envelope), "{\"type\": \"@type\", \"data\": \"@object\"}", 0},
    {"next", read_next, AT(paging.next), "after={last_id}", SETTING_MAY_BE_EMPTY},
    {"more", condition_replace, AT(paging.more), "/has_more is true", 0},
    {0},
};
#undef AT

#define AT(member) offsetof(struct api_request, member)
/* clang-format off */
#define REQUEST_SETTINGS \
    {"items", read_items, 0, "/data/*", 0}, \
    {"confirm", read_pointer, AT(confirm), "/id", 0}, \
    {"when", conditions_read, AT(conditions), "/kind is sale", SETTING_REPEATS}, \
    {"object", setting_text, AT(kind), "payment", 0}, \
    {"next", read_next, AT(paging.next), "after={last_id}", SETTING_MAY_BE_EMPTY}, \
    {"more", condition_replace, AT(paging.more), "/has_more is true", 0}, \
    {"instead_of", setting_text, AT(instead_of), "events", 0}, \
    {"subscriptions", setting_flag, AT(is_for_subscriptions), "yes", 0}
/* clang-format on */
static const struct setting lookup_settings[] = {
    {"reason", setting_words, AT(reasons), "unknown_order", 0},
    {"ids", setting_words, AT(ids), "pay_*", 0},
    {"id_prefix", setting_text, AT(id_prefix), "/v1/payments/", 0},
    {"split_id", setting_flag, AT(splits_id), "yes", 0},
    {"unknown_status", setting_count, AT(unknown_status), "400", 0},
    {"unknown_if", conditions_read, AT(unknown_if), "/code is not_found", 0},
    {"get", read_lookup_path, AT(path), "/v1/payments/{id}", 0},
    REQUEST_SETTINGS,
    {0},
};
static const struct setting list_settings[] = {
    {"get", read_list_path, AT(path), "/v1/payments?from={since}", 0},
    {"post", read_post, 0, "/v1/payments/list?from={since}", 0},
    REQUEST_SETTINGS,
    {"time", expression_read, AT(time), "/created_at", 0},
    {"newest_first", setting_flag, AT(is_newest_first), "yes", 0},
    {"look_back", setting_duration, AT(look_back_s), "14d", 0},
    {"window", setting_duration, AT(window_s), "31d", 0},
    {"delay", setting_duration, AT(delay_s), "3h", 0},
    {"optional", read_optional, AT(need), "yes", 0},
    {"for_each", read_for_each, AT(for_each), "/v1/locations", 0},
    {"for_each_id", read_pointer, AT(for_each_id), "/locations/*/id", 0},
    {0},
};
#undef AT

#define AT(member) offsetof(struct api_object, member)
static const struct setting object_settings[] = {
    {"each", read_pointer, AT(each), "/refunds/*", 0},
    {"when", conditions_read, AT(conditions), "/status is paid", SETTING_REPEATS},
    {"instead_of", setting_text, AT(instead_of), "refunds", 0},
    {"type", read_type, AT(type), "payment.{/status}", 0},
    {"time", read_time, 0, "/paid_at", 0},
    {"envelope", read_envelope, AT(envelope), "{\"type\": \"@type\", \"data\": \"@object\"}", 0},
    {"lookup", setting_text, AT(lookup), "order", 0},
    {"id", read_pointer, AT(lookup_id), "/order_id", 0},
    {0},
};

/* A section's name up to its first dot. */
static const char *family_of(struct arena *arena, const struct ini_section *section) {
    return arena_copy(arena, section->name, strcspn(section->name, "."));
}

/* Here and in read_object, an empty section only removes the inherited one. */
static bool read_request(const struct settings_context *context, const struct ini_section *section,
                         struct api *api, struct error *err) {
    struct api_request request = {.section = section, .is_list = text_equal(section->kind, "list")};
    struct api_requests *requests = request.is_list ? &api->lists : &api->lookups;
    if (!settings_apply(context, section, request.is_list ? list_settings : lookup_settings,
                        &request, err))
        return false;
    if (request.reasons.count == 0)
        *ARENA_PUSH(context->arena, request.reasons) = family_of(context->arena, section);
    struct api_request *claimed =
        SECTIONS_CLAIM(context->arena, *requests, section, AFTER_INHERITED);
    *claimed = request;
    if (section->entries.count == 0)
        LIST_REMOVE(*requests, (size_t)(claimed - requests->items));
    return true;
}

static bool read_object(const struct settings_context *context, const struct ini_section *section,
                        struct api *api, struct error *err) {
    struct api_object *object =
        SECTIONS_CLAIM(context->arena, api->objects, section, AFTER_INHERITED);
    *object = (struct api_object){.section = section, .kind = family_of(context->arena, section)};
    if (section->entries.count > 0)
        return settings_apply(context, section, object_settings, object, err);
    LIST_REMOVE(api->objects, (size_t)(object - api->objects.items));
    return true;
}

bool api_takes_section(const struct ini_section *section) {
    const char *kind = section->kind;
    return section->name == NULL ? text_equal(kind, "api")
                                 : text_equal(kind, "list") || text_equal(kind, "lookup") ||
                                       text_equal(kind, "object");
}

bool api_read_section(const struct settings_context *context, const struct ini_section *section,
                      struct api *api, struct error *err) {
    if (section->name == NULL || api->section == NULL)
        api->section = section;
    if (section->name != NULL)
        return (text_equal(section->kind, "object") ? read_object : read_request)(context, section,
                                                                                  api, err);
    if (ini_find(section, "url") != NULL) /* an inherited sandbox is another host's */
        api->test_url = NULL;
    return settings_apply(context, section, api_settings, api, err);
}

static bool has_kind(const struct api *api, const char *kind) {
    for (size_t i = 0; i < api->objects.count; i++)
        if (text_equal(api->objects.items[i].kind, kind))
            return true;
    return false;
}

const struct api_request *api_find_list(const struct api *api, const char *name) {
    size_t place = SECTIONS_FIND(api->lists, name);
    return place < api->lists.count ? &api->lists.items[place] : NULL;
}

static bool check_list(const struct api_request *list, struct error *err) {
    const struct ini_section *section = list->section;
    if (list->is_posted && ini_find(section, "get") != NULL)
        return INI_FAIL(err, section, "post", "does not go with get; remove one");
    bool has_parts = list->for_each != NULL && !goes_by_orders(list->for_each);
    if (has_parts != (list->for_each_id != NULL))
        return INI_FAIL(err, section, "for_each_id",
                        "goes with a path in for_each, which needs it; state both or neither");
    if ((list->for_each != NULL) != (strstr(list->path, "{id}") != NULL))
        return INI_FAIL(err, section, "get", "has {id} if there is a for_each, and only then");
    if ((list->is_newest_first || list->delay_s > 0) && list->time.count == 0)
        return INI_FAIL(err, section, "time", "is missing; add, for example, time = /created_at");
    if (list->window_s > 0 && strstr(list->path, "{until") == NULL &&
        strstr(list->path, "{day}") == NULL)
        return INI_FAIL(err, section, "window",
                        "needs {until}, {until_unix} or {day} in get; add it");
    /* It would book all that the account ever took, and fulfil what was dealt with long ago. */
    return strstr(list->path, "{since") != NULL || strstr(list->path, "{first_day}") != NULL ||
           list->time.count > 0 || list->window_s > 0 || goes_by_orders(list->for_each) ||
           INI_FAIL(err, section, "get",
                    "the list has no start; put {since} here, or add time = /created_at");
}

static bool complete_request(const struct api *api, struct api_request *request,
                             struct error *err) {
    const struct ini_section *section = request->section;
    if (request->path == NULL)
        return INI_FAIL(err, section, "get", "is missing; add, for example, get = /v1/payments");
    if (request->kind != NULL && !has_kind(api, request->kind))
        return INI_FAIL(err, section, "object", "there is no [object %s]; add it", request->kind);
    if (request->has_many && request->paging.next.kind == NEXT_UNSET) {
        request->paging.next = api->paging.next;
        if (request->paging.more.count == 0)
            request->paging.more = api->paging.more;
    }
    if (request->has_many && request->paging.next.kind == NEXT_UNSET)
        return INI_FAIL(err, section, "next",
                        "is missing; add, for example, next = after={last_id}, or only next = if "
                        "there is never a second page");
    return !request->is_list || check_list(request, err);
}

static bool complete_object(const struct api *api, struct api_object *object, struct error *err) {
    const struct ini_section *section = object->section;
    if ((object->lookup == NULL) != (object->lookup_id == NULL))
        return INI_FAIL(err, section, "id", "goes with lookup, which needs it; state both");
    if (object->lookup != NULL && !api_has_lookup(api, object->lookup, NULL))
        return INI_FAIL(err, section, "lookup", "no [lookup] has this reason; add one");
    if (object->envelope == NULL && object->type != NULL)
        object->envelope = api->envelope;
    return object->envelope != NULL || (object->lookup != NULL && object->type == NULL) ||
           INI_FAIL(err, section, NULL,
                    "gives nothing; it needs a type and an envelope, here or in [api]");
}

bool api_complete(struct api *api, struct error *err) {
    bool ok = api->section == NULL || api->url != NULL ||
              INI_FAIL(err, api->section, NULL,
                       "the API has no address; add url = https://api.provider.example to [api]");
    for (size_t i = 0; ok && i < api->lists.count; i++)
        ok = complete_request(api, &api->lists.items[i], err);
    for (size_t i = 0; ok && i < api->lookups.count; i++)
        ok = complete_request(api, &api->lookups.items[i], err);
    for (size_t i = 0; ok && i < api->objects.count; i++)
        ok = complete_object(api, &api->objects.items[i], err);
    return ok;
}

const char *api_lookup_id(const struct api_request *lookup, const char *reason, const char *id) {
    if (!words_contain(lookup->reasons, reason))
        return NULL;
    id = lookup->id_prefix ? text_after(id, lookup->id_prefix) : id;
    return id != NULL && (lookup->ids.count == 0 || patterns_match(lookup->ids, id)) ? id : NULL;
}

bool api_has_lookup(const struct api *api, const char *reason, const char *id) {
    for (size_t i = 0; i < api->lookups.count; i++)
        if (id ? api_lookup_id(&api->lookups.items[i], reason, id) != NULL
               : words_contain(api->lookups.items[i].reasons, reason))
            return true;
    return false;
}

static void drop_for_subscriptions(struct api_requests *requests) {
    size_t kept = 0;
    for (size_t i = 0; i < requests->count; i++)
        if (!requests->items[i].is_for_subscriptions)
            requests->items[kept++] = requests->items[i];
    requests->count = kept;
}

void api_drop_subscriptions(struct api *api) {
    drop_for_subscriptions(&api->lists);
    drop_for_subscriptions(&api->lookups);
}

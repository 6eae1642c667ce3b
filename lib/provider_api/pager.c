#include "provider_api/pager.h"

#include "base/encoding.h"
#include "base/timestamp.h"
#include "document/form.h"
#include "rules/api_object.h"
#include "rules/placeholder.h"

#include <string.h>

enum { MOST_STALE_PAGES = 5, POSITION_BYTES = 4096 };

/* Brackets are common in the names of parameters, and not allowed in a URL. */
static const char *escape_brackets(struct arena *arena, const char *path) {
    char *escaped = arena_alloc(arena, 3 * strlen(path) + 1), *out = escaped;
    for (; *path != '\0'; path++)
        if (*path == '[' || *path == ']')
            out = stpcpy(out, *path == '[' ? "%5B" : "%5D");
        else
            *out++ = *path;
    return escaped;
}

/* With milliseconds, which some APIs document and all take. */
static const char *time_text(struct arena *arena, int64_t unix_s) {
    char text[TIMESTAMP_SIZE];
    return arena_printf(arena, "%.19s.000Z", timestamp_format(unix_s, text));
}

static bool meets(struct arena *arena, struct conditions conditions, struct item item) {
    return conditions_hold(conditions, (struct view){.arena = arena, .item = &item}, NULL);
}

/* A path that ends in the parameter has the value for the first page there. */
static const char *with_parameter(struct arena *arena, const char *path, const char *name,
                                  const char *value) {
    const char *query = strchr(path, '?'), *last = query ? strrchr(query, '&') : NULL;
    last = last ? last : query;
    if (last != NULL && text_after(last + 1, arena_printf(arena, "%s=", name)) != NULL)
        return arena_printf(arena, "%.*s%s=%s", (int)(last + 1 - path), path, name, value);
    return arena_printf(arena, "%s%c%s=%s", path, query ? '&' : '?', name, value);
}

static const char *path_of(struct arena *arena, const struct api_pager *pager, struct error *err) {
    const char *until = time_text(arena, pager->until);
    /* An API whose list is late may refuse a start that it has not come to yet. */
    int64_t latest = pager->until - pager->request->delay_s;
    int64_t since = pager->request->delay_s > 0 && latest < pager->since ? latest : pager->since;
    const struct placeholder values[] = {
        {"id", pager->id},
        {"since", time_text(arena, since)},
        {"until", until},
        {"since_unix", text_of_integer(arena, since)},
        {"until_unix", text_of_integer(arena, pager->until)},
        {"first_day", arena_copy(arena, time_text(arena, since), 10)},
        {"day_after", arena_copy(arena, time_text(arena, pager->until + DAY_S), 10)},
        {"year", arena_copy(arena, until, 4)},
        {"month", arena_copy(arena, until + 5, 2)},
        {"day", arena_copy(arena, until + 8, 2)},
        {0}};
    const char *path = placeholders_fill(arena, pager->request->path, values,
                                         &(struct item){NULL, pager->parent}, percent_encode, err);
    if (path == NULL)
        return NULL;
    /* No escape keeps these from naming another path. */
    const char *steps = arena_printf(arena, "%.*s/", (int)strcspn(path, "?"), path);
    if (text_equal(pager->id, "") || strstr(steps, "/./") || strstr(steps, "/../")) {
        error_set(err, CAUSE_INPUT, "an id that is empty, . or .. cannot be asked for");
        return NULL;
    }
    if (pager->position.size > 0 && pager->request->paging.next.parameter != NULL)
        path = with_parameter(arena, path, pager->request->paging.next.parameter,
                              percent_encode(arena, buffer_text(&pager->position)));
    return escape_brackets(arena, path);
}

/* Sends the query as a JSON object, in which a value of digits is a number. */
static struct json_object *post(struct api_client *client, struct arena *arena, const char *path,
                                struct error *err) {
    size_t size = strcspn(path, "?");
    struct json_object *members = form_parse(span_of(path + size + (path[size] == '?')), err);
    if (members == NULL)
        return NULL;
    json_object_object_foreach(members, name, value) {
        int64_t number;
        if (text_to_count(value_text(value), &number))
            json_add_integer(members, name, number);
    }
    return api_ask(client, arena, arena_copy(arena, path, size), json_finish(arena, members), err);
}

static bool is_unknown(const struct api_client *client, struct arena *arena,
                       const struct api_request *request, struct json_object *answer) {
    if (answer == NULL)
        return client->http_status != 0 && client->http_status == request->unknown_status;
    return request->unknown_if.count > 0 &&
           meets(arena, request->unknown_if, (struct item){NULL, answer});
}

struct json_object *api_pager_fetch(struct api_client *client, struct arena *arena,
                                    const struct api_pager *pager, struct error *err) {
    const char *path = path_of(arena, pager, err);
    struct json_object *answer = path == NULL                ? NULL
                                 : pager->request->is_posted ? post(client, arena, path, err)
                                                             : api_get(client, arena, path, err);
    if (path == NULL || !is_unknown(client, arena, pager->request, answer))
        return answer;
    json_object_put(answer);
    error_set(err, CAUSE_NOT_FOUND, "source %s: GET %.300s: the API does not know it",
              client->source->name, path);
    return NULL;
}

bool api_pager_fail(const struct api_client *client, const struct api_pager *pager,
                    enum cause cause, const char *fault, struct error *err) {
    const struct ini_section *section = pager->request->section;
    return FAIL(err, cause, "source %s: [%s %s]: %s", client->source->name, section->kind,
                section->name, fault);
}

static bool find_objects(const struct api_client *client, struct arena *arena,
                         const struct api_pager *pager, struct api_page *page, struct error *err) {
    const struct api_request *request = pager->request;
    struct json_object *found =
        item_find(&(struct item){NULL, page->answer}, request->items ? request->items : "");
    if (!request->has_many) {
        *ARENA_PUSH(arena, page->objects) = found;
        return found != NULL ||
               api_pager_fail(client, pager, CAUSE_INPUT, "the answer has no object", err);
    }
    if (!json_object_is_type(found, json_type_array))
        return (found == NULL && client->source->provider.api.omits_empty_lists) ||
               api_pager_fail(client, pager, CAUSE_NETWORK, "the answer is not a list", err);
    for (size_t i = 0; i < json_object_array_length(found); i++)
        *ARENA_PUSH(arena, page->objects) = json_object_array_get_idx(found, i);
    return true;
}

static bool has_hash(const struct buffer *hashes, uint64_t hash) {
    for (size_t at = 0; at < hashes->size; at += sizeof hash)
        if (memcmp(hashes->data + at, &hash, sizeof hash) == 0)
            return true;
    return false;
}

/* Leaves out what is from before the period, and what the last page had too: rows that arrive push
 * others onto the next page, and some APIs start a page with the object that named it. */
static void choose_objects(struct arena *arena, const struct api_pager *pager,
                           struct api_page *page) {
    page->is_stale = page->objects.count > 0;
    page->hashes = arena_alloc(arena, page->objects.count * sizeof *page->hashes);
    for (size_t i = 0; i < page->objects.count; i++) {
        struct item item = {pager->parent, page->objects.items[i]};
        int64_t time = api_object_time(arena, &pager->request->time, item);
        page->first_at = page->first_at ? page->first_at : time;
        page->last_at = time ? time : page->last_at;
        page->hashes[i] = text_hash(value_text(item.object));
        if (has_hash(&pager->last_page, page->hashes[i]))
            continue;
        page->is_stale = false;
        if ((time == 0 || time >= pager->since) && meets(arena, pager->request->conditions, item))
            *ARENA_PUSH(arena, page->chosen) = item.object;
    }
}

bool api_pager_read(struct api_client *client, struct arena *arena, const struct api_pager *pager,
                    struct api_page *page, struct error *err) {
    *page = (struct api_page){.answer = api_pager_fetch(client, arena, pager, err)};
    if (page->answer == NULL || !find_objects(client, arena, pager, page, err))
        return false;
    choose_objects(arena, pager, page);
    return true;
}

/* An offset misses a row when one before it leaves the list, and APIs cap it. So where it can, the
 * period's end moves to the last object, and the offset counts only within that one second. That
 * is safe only if the page shows that it has the newest first. */
static int64_t next_offset(struct api_pager *pager, const struct api_page *page, int64_t offset) {
    if (!pager->request->is_newest_first || strstr(pager->request->path, "{until") == NULL ||
        page->first_at <= page->last_at || page->last_at + 1 >= pager->until)
        return offset + (int64_t)page->objects.count;
    pager->until = page->last_at + 1;
    return 0;
}

/* Of a link to the next page only the parameter is taken. `more` chooses among several links. */
static const char *cursor_in(struct arena *arena, struct api_paging paging,
                             struct json_object *answer) {
    struct selection found = view_select(
        (struct view){.arena = arena, .item = &(struct item){NULL, answer}, .where = paging.more},
        paging.next.cursor);
    const char *text = item_text(&(struct item){NULL, found.count ? found.items[0] : NULL}, "");
    if (text == NULL || strchr(text, '?') == NULL || !(*text == '/' || strstr(text, "://")))
        return text;
    struct json_object *query = form_parse(span_of(strchr(text, '?') + 1), &(struct error){0});
    text = json_member_text(query, paging.next.parameter);
    text = text && *text ? text_as_utf8(arena, span_of(text)) : NULL;
    json_object_put(query);
    return text;
}

/* NULL if the page names none. */
static const char *next_position(struct arena *arena, struct api_pager *pager,
                                 const struct api_page *page) {
    struct api_next next = pager->request->paging.next;
    int64_t number = 0;
    text_to_count(buffer_span(&pager->position), &number);
    if (next.kind == NEXT_CURSOR)
        return cursor_in(arena, pager->request->paging, page->answer);
    if (page->objects.count == 0)
        return NULL;
    if (next.kind == NEXT_LAST_ID)
        return item_text(&(struct item){NULL, page->objects.items[page->objects.count - 1]}, "/id");
    return text_of_integer(arena, next.kind == NEXT_PAGE ? (number ? number : 1) + 1
                                                         : next_offset(pager, page, number));
}

/* A page is known by its objects or, if it has none, by what asked for it. */
static bool goes_in_a_circle(struct api_pager *pager) {
    uint64_t hash =
        text_hash(buffer_span(pager->last_page.size > 0 ? &pager->last_page : &pager->position));
    pager->landmark_returns += hash == pager->landmark && pager->stale_pages == 0;
    pager->pages++;
    if ((pager->pages & (pager->pages - 1)) == 0)
        pager->landmark = hash;
    return pager->landmark_returns >= MOST_STALE_PAGES;
}

bool api_pager_advance(const struct api_client *client, struct arena *arena,
                       struct api_pager *pager, const struct api_page *page, struct error *err) {
    const struct api_request *request = pager->request;
    struct conditions more = request->paging.more;
    buffer_free(&pager->last_page);
    buffer_add(&pager->last_page, page->hashes, page->objects.count * sizeof *page->hashes);
    pager->stale_pages = page->is_stale ? pager->stale_pages + 1 : 0;
    bool is_past = request->is_newest_first && page->last_at != 0 &&
                   page->last_at <= page->first_at && page->last_at < pager->since;
    pager->finished = request->paging.next.parameter == NULL || is_past ||
                      !meets(arena, more, (struct item){NULL, page->answer});
    if (pager->finished)
        return true;
    int64_t until = pager->until;
    const char *position = next_position(arena, pager, page);
    pager->finished = position == NULL && more.count == 0;
    if (pager->finished)
        return true;
    if (position == NULL || strlen(position) > POSITION_BYTES ||
        pager->stale_pages >= MOST_STALE_PAGES || goes_in_a_circle(pager) ||
        (text_equal(position, buffer_text(&pager->position)) && until == pager->until))
        return api_pager_fail(client, pager, CAUSE_NETWORK, "the list does not advance", err);
    buffer_free(&pager->position);
    buffer_add_text(&pager->position, position);
    return true;
}

void api_pager_free(struct api_pager *pager) {
    buffer_free(&pager->position);
    buffer_free(&pager->last_page);
    pager->finished = false;
    pager->stale_pages = pager->landmark_returns = 0;
    pager->pages = pager->landmark = 0;
}

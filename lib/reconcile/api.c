#include "reconcile/api.h"

#include "base/clock.h"
#include "intake/intake.h"
#include "net/client.h"

#include <string.h>

enum {
    TIMEOUT_MS = 20000,
    ANSWER_BYTES = 32 * 1024 * 1024,
    ATTEMPTS = 5,
    FIRST_PAUSE_MS = 500,
    LONGEST_PAUSE_S = 15
};

const struct api *api_of(const struct source *source) {
    static const struct api *const apis[] = {&stripe_api, &qvard_api};
    for (size_t i = 0; i < COUNT(apis); i++)
        if (text_equal(source->provider.base, apis[i]->provider))
            return apis[i];
    return NULL;
}

static bool ask(struct arena *arena, const struct client_request *request,
                struct client_answer *answer, struct error *err) {
    for (int64_t attempt = 1, pause_ms = FIRST_PAUSE_MS;; attempt++, pause_ms *= 2) {
        if (!client_call(arena, request, answer, err))
            return false;
        if ((answer->status != 429 && answer->status < 500) || attempt == ATTEMPTS ||
            answer->retry_after_s > LONGEST_PAUSE_S)
            return true;
        clock_sleep_ms(answer->retry_after_s * 1000 > pause_ms ? answer->retry_after_s * 1000
                                                               : pause_ms);
    }
}

struct json_object *api_get(const struct source *source, struct arena *arena, const char *path,
                            struct error *err) {
    const char *base = source->api_url ? source->api_url : api_of(source)->url;
    int base_size = (int)span_of(base).size;
    struct header headers[] = {
        {"Authorization", arena_printf(arena, "Bearer %s", source->api_keys.items[0])},
        {api_of(source)->owner_header, source->api_owner}};
    if (source->api_owner != NULL &&
        (headers[1].name == NULL || strpbrk(source->api_owner, "\r\n") != NULL)) {
        error_set(err, CAUSE_INPUT, "source %s: its API cannot be asked for that connected account",
                  source->name);
        return NULL;
    }
    struct client_request request = {
        .url = arena_printf(arena, "%.*s%s", base_size - (base[base_size - 1] == '/'), base, path),
        .headers = {headers, source->api_owner ? 2 : 1},
        .timeout_ms = TIMEOUT_MS,
        .limit_bytes = ANSWER_BYTES};
    struct client_answer answer;
    struct json_object *document = NULL;
    bool answered = ask(arena, &request, &answer, err);
    if (answered && answer.status != 200) /* whose body may quote the key */
        error_set(err,
                  answer.status == 404                           ? CAUSE_NOT_FOUND
                  : answer.status == 400 || answer.status == 422 ? CAUSE_INPUT
                                                                 : CAUSE_NETWORK,
                  "HTTP %d%s", answer.status,
                  answer.status == 401 || answer.status == 403 ? "; check the api_key" : "");
    else if (answered && (document = document_parse_json(answer.body, err)) == NULL)
        err->cause = CAUSE_NETWORK;
    if (document == NULL)
        error_wrap(err, "source %s: GET %s", source->name, path);
    return document;
}

bool api_offer(struct reconciliation *run, struct arena *arena, struct span body,
               struct error *err) {
    struct events events = events_read(arena, config_reading(run->config, run->source), body, NULL);
    const struct event *event = &events.items[0];
    run->compared++;
    if (event->verdict == VERDICT_WRONG_MODE)
        return FAIL(err, CAUSE_CONFIG,
                    "source %s: the API returns %s; use an api_key of the same mode",
                    run->source->name, event->note);
    if (event->verdict == VERDICT_IGNORED)
        return true;

    struct arrival arrival = {
        .source = run->source, .via = VIA_API, .body = body, .is_history = run->is_history};
    if (!run->apply && !db_begin(run->db, DB_WRITE, err))
        return false;
    const char *decision = store_receive(run->db, arena, &arrival, event, err);
    if (!run->apply)
        db_end(run->db, false, err);
    if (decision == NULL)
        return false;
    if (facts_combined(event->facts).moves_money && !text_equal(decision, "duplicate") &&
        !text_equal(decision, "no_change"))
        reconciliation_note(
            run, (struct difference){"missing_here", event->fields[FIELD_PAYMENT],
                                     arena_printf(arena, "event %s (%s)", event->id, event->type),
                                     run->apply ? decision : NULL});
    return true;
}

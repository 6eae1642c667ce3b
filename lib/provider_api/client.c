#include "provider_api/client.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/timestamp.h"
#include "net/client.h"

#include <stdio.h>
#include <string.h>

enum {
    TIMEOUT_MS = 20000,
    ANSWER_BYTES = 8 * 1024 * 1024,
    ATTEMPTS = 5,
    FIRST_WAIT_MS = 500,
    LONGEST_WAIT_S = 15,
    LONGEST_PAUSE_S = 86400,
};

/* The last OAuth token that this process was given. */
static struct {
    char owner[65]; /* the digest of the address and the key that it is for */
    char text[8192];
    int64_t good_until_ms;
} token;

bool api_is_usable(const struct source *source) {
    return source->provider.api.url != NULL && source->api_keys.count > 0;
}

static const char *url_of(const struct api_client *client, struct arena *arena, const char *path) {
    const struct api *api = &client->source->provider.api;
    bool is_test = config_reading(client->config, client->source).test_mode;
    const char *base = client->source->api_url    ? client->source->api_url
                       : is_test && api->test_url ? api->test_url
                                                  : api->url;
    int size = (int)strlen(base);
    return arena_printf(arena, "%.*s%s", size - (base[size - 1] == '/'), base, path);
}

static bool fail_as_paused(struct api_client *client, int64_t seconds, struct error *err) {
    char until[TIMESTAMP_SIZE];
    client->retry_after_s = seconds;
    return FAIL(err, CAUSE_NETWORK, "the API has asked for a pause until %s",
                timestamp_format(clock_unix() + seconds, until));
}

static bool may_ask(struct api_client *client, struct arena *arena, struct error *err) {
    const char *left = db_value(client->db, arena, "SELECT paidonce.api_pause_left($1)",
                                DB_ARGS(client->source->name), err);
    int64_t left_s;
    return left != NULL &&
           (!text_to_count(span_of(left), &left_s) || fail_as_paused(client, left_s, err));
}

static bool ask(struct api_client *client, struct arena *arena,
                const struct client_request *request, struct client_answer *answer,
                struct error *err) {
    for (int64_t attempt = 1, wait_ms = FIRST_WAIT_MS;; attempt++, wait_ms *= 2) {
        if (!client_call(arena, request, answer, err))
            return false;
        client->http_status = answer->status;
        if (answer->status != 429 && answer->status < 500)
            return true;
        int64_t asked_s =
            answer->retry_after_s < LONGEST_PAUSE_S ? answer->retry_after_s : LONGEST_PAUSE_S;
        if (asked_s > LONGEST_WAIT_S)
            return db_exec(client->db, "SELECT paidonce.api_pause($1, $2)",
                           DB_ARGS(client->source->name, text_of_integer(arena, asked_s)), err) &&
                   fail_as_paused(client, asked_s, err);
        if (attempt == ATTEMPTS || client->tries_once) {
            client->retry_after_s = asked_s;
            return true;
        }
        clock_sleep_ms(asked_s * 1000 > wait_ms ? asked_s * 1000 : wait_ms);
    }
}

static struct json_object *call(struct api_client *client, struct arena *arena,
                                struct client_request request, struct error *err) {
    struct client_answer answer;
    struct json_object *document = NULL;
    request.timeout_ms = TIMEOUT_MS;
    request.limit_bytes = ANSWER_BYTES;
    if (!ask(client, arena, &request, &answer, err))
        return NULL;
    const char *name = client->source->provider.api.version_header;
    const char *version = name ? headers_find(answer.headers, name) : NULL;
    snprintf(client->version, sizeof client->version, "%s", version ? version : "");
    if (answer.status != 200) /* whose body may quote the key */
        error_set(err,
                  answer.status == 404                           ? CAUSE_NOT_FOUND
                  : answer.status == 400 || answer.status == 422 ? CAUSE_INPUT
                                                                 : CAUSE_NETWORK,
                  "HTTP %d%s", answer.status,
                  answer.status == 401 || answer.status == 403 ? "; check the api_key" : "");
    else if (!document_fits(answer.body, BODY_JSON, DOCUMENT_BYTES, err) ||
             (document = document_parse_json(answer.body, err)) == NULL)
        err->cause = CAUSE_NETWORK;
    return document;
}

static const char *basic(struct arena *arena, const char *key) {
    const char *pair = strchr(key, ':') ? key : arena_printf(arena, "%s:", key);
    return arena_printf(arena, "Basic %s", base64_encode(arena, span_of(pair)));
}

/* OAuth's grant for client credentials. A token is given up a minute before its end. */
static bool have_token(struct api_client *client, struct arena *arena, struct error *err) {
    const char *url = url_of(client, arena, client->source->provider.api.auth.where);
    struct header header = {"Authorization", basic(arena, client->source->api_keys.items[0])};
    const char *owner = sha256_hex(arena, span_of(arena_printf(arena, "%s %s", url, header.value)));
    if (text_equal(owner, token.owner) && clock_ms() < token.good_until_ms)
        return true;
    struct client_request request = {
        .url = url, .headers = {&header, 1}, .body = span_of("grant_type=client_credentials")};
    struct json_object *answer = call(client, arena, request, err);
    const char *text = json_member_text(answer, "access_token");
    bool ok = answer != NULL &&
              ((text != NULL && strlen(text) < sizeof token.text && !strpbrk(text, "\r\n")) ||
               FAIL(err, CAUSE_NETWORK, "the answer has none"));
    if (ok) {
        int64_t life_s = json_object_get_int(json_object_object_get(answer, "expires_in"));
        snprintf(token.owner, sizeof token.owner, "%s", owner);
        snprintf(token.text, sizeof token.text, "%s", text);
        token.good_until_ms = clock_ms() + (life_s - 60) * 1000;
    } else if (err->cause == CAUSE_NETWORK || err->cause == CAUSE_NOT_FOUND ||
               err->cause == CAUSE_INPUT) {
        err->cause = CAUSE_NETWORK; /* it says nothing of the object that was to be asked for */
        client->http_status = 0;
        error_wrap(err, "asking for a token");
    }
    json_object_put(answer);
    return ok;
}

static struct header credentials(struct arena *arena, const struct source *source) {
    struct api_auth auth = source->provider.api.auth;
    const char *key = auth.kind == AUTH_OAUTH ? token.text : source->api_keys.items[0];
    if (auth.kind == AUTH_HEADER)
        return (struct header){auth.where,
                               auth.prefix ? arena_printf(arena, "%s %s", auth.prefix, key) : key};
    return (struct header){"Authorization", auth.kind == AUTH_BASIC
                                                ? basic(arena, key)
                                                : arena_printf(arena, "Bearer %s", key)};
}

static struct json_object *call_with_key(struct api_client *client, struct arena *arena,
                                         const char *path, const char *json, struct error *err) {
    const struct source *source = client->source;
    const struct api *api = &source->provider.api;
    struct client_request request = {.url = url_of(client, arena, path)};
    if (api->auth.kind == AUTH_OAUTH && !have_token(client, arena, err))
        return NULL;
    *ARENA_PUSH(arena, request.headers) = credentials(arena, source);
    if (json != NULL) {
        request.body = span_of(json);
        *ARENA_PUSH(arena, request.headers) = (struct header){"Content-Type", "application/json"};
    }
    for (size_t i = 0; i < api->headers.count; i++)
        *ARENA_PUSH(arena, request.headers) = api->headers.items[i];
    if (client->owner != NULL) {
        if (api->owner_header == NULL || strpbrk(client->owner, "\r\n") != NULL) {
            error_set(err, CAUSE_INPUT, "the API cannot be asked for that connected account");
            return NULL;
        }
        *ARENA_PUSH(arena, request.headers) = (struct header){api->owner_header, client->owner};
    }
    return call(client, arena, request, err);
}

struct json_object *api_get(struct api_client *client, struct arena *arena, const char *path,
                            struct error *err) {
    return api_ask(client, arena, path, NULL, err);
}

struct json_object *api_ask(struct api_client *client, struct arena *arena, const char *path,
                            const char *json, struct error *err) {
    client->http_status = 0;
    client->retry_after_s = 0;
    struct json_object *document =
        may_ask(client, arena, err) ? call_with_key(client, arena, path, json, err) : NULL;
    if (client->http_status == 401 && client->source->provider.api.auth.kind == AUTH_OAUTH) {
        token.good_until_ms = 0; /* it may have been withdrawn before its time */
        document = call_with_key(client, arena, path, json, err);
    }
    if (document == NULL)
        error_wrap(err, "source %s: %s %.300s", client->source->name, json ? "POST" : "GET", path);
    return document;
}

bool api_has_refused(const struct api_client *client, const struct error *err) {
    return err->cause == CAUSE_INPUT || err->cause == CAUSE_NOT_FOUND ||
           (err->cause == CAUSE_NETWORK && client->http_status == 403);
}

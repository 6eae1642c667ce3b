#include "operations/probe.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"
#include "net/client.h"
#include "provider_api/import.h"
#include "rules/request.h"
#include "sample/sample.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

enum { TIMEOUT_MS = 10000, SLOW_MS = 4000, ANSWER_BYTES = 64 * 1024, FOLDERS_TRIED = 6 };

struct probe {
    struct arena *arena;
    struct findings *findings;
    const char *id;
    const char *required_answer; /* NULL if the provider takes any */
    bool is_wrongly_signed;      /* since only the provider holds the key */
    struct client_request request;
    struct client_answer answer;
};

#define BLAME(probe, ...) findings_add((probe)->findings, LEVEL_FAILURE, __VA_ARGS__)

static bool from_paidonce(const struct probe *probe) {
    const struct client_answer *answer = &probe->answer;
    return text_equal(answer->body.data, probe->required_answer) ||
           fnmatch("{\"decision\":*", answer->body.data, 0) == 0 ||
           fnmatch("{\"type\":\"about:blank\",\"title\":*,\"detail\":*", answer->body.data, 0) == 0;
}

static void explain_silence(struct probe *probe, const struct error *err) {
    if (probe->answer.failure == CLIENT_TLS)
        BLAME(probe, "tls", "install a valid certificate for this name, with its chain", "%s",
              err->detail);
    else if (probe->answer.failure == CLIENT_TIMEOUT)
        BLAME(probe, "slow",
              "look for a firewall that drops packets, or a pool with no free worker", "%s",
              err->detail);
    else
        BLAME(probe, "unreachable", "check the name and the port, and that the web server runs",
              "%s", err->detail);
}

static void explain_redirect(struct probe *probe) {
    const char *url = probe->request.url, *target = headers_find(probe->answer.headers, "Location");
    target = target && *target ? target : "nowhere";
    const char *why =
        text_after(url, "http://") && text_after(target, "https://") ? "to https"
        : !strstr(url, "://www.") != !strstr(target, "://www.") && strstr(target, "://")
            ? "to the name with or without www"
        : (url[strlen(url) - 1] == '/') != (target[strlen(target) - 1] == '/')
            ? "to the path with or without a final slash"
            : "elsewhere";
    BLAME(probe, "redirect",
          "providers follow no redirect; register the final URL, or exempt this one",
          "HTTP %d %s: %s", probe->answer.status, why, target);
}

/* The responder says, if asked, what reached it. */
static void explain_refusal(struct probe *probe) {
    struct client_request request = probe->request;
    struct client_answer answer;
    request.url = arena_printf(probe->arena, "%s%c" EVENT_PROBE_QUERY "1", request.url,
                               strchr(request.url, '?') ? '&' : '?');
    struct json_object *problem = client_call(probe->arena, &request, &answer, &(struct error){0})
                                      ? json_tokener_parse(answer.body.data)
                                      : NULL;
    const char *digest = json_member_text(problem, "body_sha256");
    if (digest != NULL && !text_equal(digest, sha256_hex(probe->arena, request.body)))
        BLAME(probe, "changed_body",
              "have every proxy, filter and framework on the way pass the body byte for byte",
              "the body arrived changed");
    else if (digest != NULL && !json_member_integer(problem, "signature_seen"))
        BLAME(probe, "stripped_header",
              "have the proxy or firewall pass the provider's headers; for Authorization under "
              "Apache, set CGIPassAuth On",
              "a header of the signature did not arrive");
    else if (answer.date != 0 && imaxabs(answer.date - clock_unix()) > 60)
        BLAME(probe, "clock", "run NTP on both",
              "the server's clock and this host's differ by %jd s",
              imaxabs(answer.date - clock_unix()));
    else if (digest != NULL && probe->is_wrongly_signed)
        findings_add(probe->findings, LEVEL_OK, "delivery", NULL,
                     "the request reached a responder intact. Only the provider can sign, so the "
                     "key and the database are not tried: send a test event from the provider");
    else
        BLAME(probe, "other_secret", "see which configuration the responder reads, and its log",
              "the request arrived intact and was refused, so the responder has another secret or "
              "public_url for this source");
    json_object_put(problem);
}

/* A 200 for an event that is not stored. Only a responder would refuse the same without a
 * signature. */
static void explain_false_success(struct probe *probe) {
    struct client_request unsigned_request = probe->request;
    unsigned_request.headers = (struct headers){0};
    unsigned_request.body = span_of("{}");
    struct client_answer answer;
    if (!from_paidonce(probe))
        BLAME(probe, "other_page",
              "route this URL to paidonce.fcgi; providers take this 200 for success, and never "
              "resend",
              "another page answered 200: a maintenance page, a firewall's challenge, or the "
              "shop's catch-all");
    else if (client_call(probe->arena, &unsigned_request, &answer, &(struct error){0}) &&
             answer.status == 200)
        BLAME(probe, "cached",
              "exempt this URL from the cache or CDN; providers take this 200 for success",
              "a cache answered 200, and nothing arrived");
    else
        BLAME(probe, "other_database", "see which configuration the responder reads",
              "a responder took the event, but into another database or schema");
}

static void explain_status(struct probe *probe) {
    int status = probe->answer.status;
    bool ours = from_paidonce(probe);
    if (status / 100 == 3)
        explain_redirect(probe);
    else if (status / 100 == 2)
        BLAME(probe, "not_200",
              "find what answers, or rewrites the status; some providers accept only 200",
              "the answer is HTTP %d, which paidonce never gives", status);
    else if (ours && status == 400)
        explain_refusal(probe);
    else if (ours && status == 503)
        BLAME(probe, "unavailable", "see the responder's log, and run `paidonce check` as its user",
              "the responder cannot use its configuration or its database");
    else if (ours && status == 405)
        BLAME(probe, "changed_method", "find the proxy or rewrite that does it",
              "the POST arrived as another method");
    else if (status == 404 || status == 405 || status == 501)
        BLAME(probe, "wrong_path",
              ours ? "end the URL in the source's name"
                   : "correct the URL, or route it to paidonce.fcgi",
              "HTTP %d from %s", status,
              ours ? "the responder, which has no such source" : "the web server");
    else if (status == 500 || status == 502 || status == 504)
        BLAME(probe, "not_running", "start the pool, and see the web server's error log",
              "HTTP %d: the web server cannot run or reach the responder", status);
    else
        BLAME(probe, "blocked",
              "exempt this URL from the firewall, the login or the maintenance mode",
              "HTTP %d from a firewall, a login or a maintenance page", status);
}

static bool confirm_arrival(struct probe *probe, struct db *db, const struct source *source,
                            struct error *err) {
    const char *stored =
        db_value(db, probe->arena,
                 "SELECT source FROM paidonce.event_log WHERE received_at > now() "
                 "- interval '10 minutes' AND position(convert_to($1, 'UTF8') IN"
                 " convert_to(event_id, 'UTF8') || coalesce(body, '')) > 0"
                 " UNION ALL SELECT source FROM paidonce.notices WHERE object_id = $1",
                 DB_ARGS(probe->id), err);
    if (stored == NULL)
        return false;
    if (*stored == '\0')
        explain_false_success(probe);
    else if (!text_equal(stored, source->name))
        BLAME(probe, "wrong_path", "end the URL in the source's name",
              "the event arrived, but for source %s", stored);
    else
        findings_add(probe->findings, LEVEL_OK, "delivery", NULL,
                     "the event reached this database, and 200 came back in %" PRId64 " ms",
                     probe->answer.took_ms);
    return true;
}

/* In each folder of the URL, up to the root. */
static void seek_configuration(struct probe *probe, const char *path) {
    const char *url = probe->request.url, *root = strchr(strstr(url, "://") + 3, '/');
    int tried = 0;
    for (const char *at = url + strcspn(url, "?");
         root != NULL && at >= root && tried < FOLDERS_TRIED; at--) {
        if (*at != '/')
            continue;
        struct client_request request = {
            .url = arena_printf(probe->arena, "%.*s%s", (int)(at - url), url, strrchr(path, '/')),
            .timeout_ms = SLOW_MS,
            .limit_bytes = ANSWER_BYTES};
        struct client_answer answer;
        tried++;
        if (client_call(probe->arena, &request, &answer, &(struct error){0}) &&
            answer.status == 200 &&
            (strstr(answer.body.data, "[database]") != NULL ||
             strstr(answer.body.data, "[source ") != NULL))
            BLAME(probe, "exposed_configuration",
                  "move it out of the document root, and replace every secret in it",
                  "anyone can download %s", request.url);
    }
}

/* A notice is worth nothing unless the API takes the key. Nothing that it answers is booked. */
static void try_api(struct probe *probe, struct api_client client) {
    struct api_import import = {.client = client, .mode = API_TRY};
    struct notice_rules rules = client.source->provider.notices;
    size_t i = 0;
    while (i < rules.count && rules.items[i].example == NULL)
        i++;
    if (i == rules.count || !api_is_usable(client.source))
        return;
    struct error err;
    if (api_look_up(&import, rules.items[i].lookup, rules.items[i].example, &err) ||
        err.cause == CAUSE_NOT_FOUND)
        findings_add(probe->findings, LEVEL_OK, "api", NULL, "the API answers, and takes the key");
    else
        findings_add(probe->findings,
                     import.client.http_status == 401 ? LEVEL_FAILURE : LEVEL_WARNING, "api",
                     "check the api_key, and that the poller's host can reach the API", "%s",
                     err.detail);
}

bool probe_run(const struct config *config, struct db *db, const struct source *source,
               const char *url, struct findings *findings, struct error *err) {
    struct arena *arena = findings->arena;
    struct probe probe = {.arena = arena,
                          .findings = findings,
                          .id = arena_printf(arena, "%s%s", EVENT_PROBE_PREFIX, random_hex(arena)),
                          .is_wrongly_signed =
                              source->keys.count > 0 && !keys_can_sign(source->keys)};
    struct signed_message message = {.url = source->public_url, .query = url_query(arena, url)};
    if (!sample_make(arena, config_reading(config, source), source->keys,
                     &(struct sample){.notice = sample_notice(&source->provider, source->keys),
                                      .id = probe.id,
                                      .now = clock_unix(),
                                      .is_wrongly_signed = probe.is_wrongly_signed},
                     &message, err))
        return false;
    probe.required_answer = provider_answer(arena, &source->provider, message.body);
    probe.request = (struct client_request){.url = url_with_query(arena, url, message.query),
                                            .headers = message.headers,
                                            .body = message.body,
                                            .timeout_ms = TIMEOUT_MS,
                                            .limit_bytes = ANSWER_BYTES};
    struct error silence;
    if (!client_call(arena, &probe.request, &probe.answer, &silence)) {
        explain_silence(&probe, &silence);
        return true;
    }
    if (probe.answer.status != 200)
        explain_status(&probe);
    else if (!confirm_arrival(&probe, db, source, err))
        return false;
    if (probe.answer.took_ms > SLOW_MS)
        BLAME(&probe, "slow",
              "find the delay before the responder, which itself answers within 4 s",
              "the answer took %" PRId64 " ms, and several providers give up at 5 s",
              probe.answer.took_ms);
    seek_configuration(&probe, config->path);
    try_api(&probe, (struct api_client){config, db, source, .tries_once = true});
    return true;
}

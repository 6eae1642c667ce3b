#include "net/client.h"

#include "base/clock.h"
#include "base/version.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

struct download {
    struct buffer body;
    size_t limit_bytes;
    bool truncated;
};

static size_t receive(char *data, size_t one, size_t size, void *user) {
    (void)one;
    struct download *download = user;
    size_t room = download->limit_bytes - download->body.size;
    download->truncated = size > room;
    buffer_add(&download->body, data, download->truncated ? room : size);
    return download->truncated ? 0 : size;
}

static struct curl_slist *header_list(struct arena *arena, struct headers headers) {
    struct curl_slist *list = memory_must(curl_slist_append(NULL, "Expect:"));
    for (size_t i = 0; i < headers.count; i++)
        list = memory_must(curl_slist_append(
            list, arena_printf(arena, "%s: %s", headers.items[i].name, headers.items[i].value)));
    return list;
}

static void set_request(CURL *curl, const struct client_request *request) {
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "paidonce/" PAIDONCE_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    const char *authorities = getenv("SSL_CERT_FILE"); /* which libcurl does not read by itself */
    if (authorities != NULL)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    if (request->body.data != NULL) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data);
    }
}

static void read_answer(CURL *curl, struct arena *arena, struct client_answer *answer) {
    long status = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    answer->status = (int)status;
    answer->retry_after_s = retry_after > 0 ? retry_after : 0;
    for (struct curl_header *header = NULL;
         (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != NULL;)
        *ARENA_PUSH(arena, answer->headers) =
            (struct header){arena_text(arena, header->name), arena_text(arena, header->value)};
    const char *date = headers_find(answer->headers, "Date");
    time_t unix_s = date ? curl_getdate(date, NULL) : 0;
    answer->date = unix_s > 0 ? unix_s : 0;
}

static enum client_failure failure_of(CURLcode code) {
    switch (code) {
    case CURLE_OK:
        return CLIENT_ANSWERED;
    case CURLE_OPERATION_TIMEDOUT:
        return CLIENT_TIMEOUT;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return CLIENT_TLS;
    default:
        return CLIENT_UNREACHABLE;
    }
}

bool client_call(struct arena *arena, const struct client_request *request,
                 struct client_answer *answer, struct error *err) {
    CURL *curl = memory_must(curl_easy_init());
    struct curl_slist *headers = header_list(arena, request->headers);
    struct download download = {.limit_bytes = request->limit_bytes};
    char message[CURL_ERROR_SIZE] = "";
    set_request(curl, request);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message);

    int64_t began_ms = clock_ms();
    CURLcode code = curl_easy_perform(curl);
    *answer = (struct client_answer){.failure = failure_of(download.truncated ? CURLE_OK : code),
                                     .body = buffer_finish(arena, &download.body),
                                     .truncated = download.truncated,
                                     .took_ms = clock_ms() - began_ms};
    read_answer(curl, arena, answer);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    /* The message quotes the host, which a password with an unescaped / or @ runs into. */
    bool may_quote = *message != '\0' && strchr(request->url, '@') == NULL;
    return answer->failure == CLIENT_ANSWERED ||
           FAIL(err, CAUSE_NETWORK, "%s", may_quote ? message : curl_easy_strerror(code));
}

/* Outgoing HTTP calls. TLS is verified, redirects are not followed, and an answer is capped. */
#ifndef NET_CLIENT_H
#define NET_CLIENT_H

#include "base/buffer.h"
#include "base/error.h"
#include "signature/signature.h"

struct client_request {
    const char *url;
    struct headers headers;
    struct span body; /* a POST if .data is set, else a GET */
    int64_t timeout_ms;
    size_t limit_bytes; /* of the answer's body: the rest is not read */
};

/* Why there was no answer. */
enum client_failure { CLIENT_ANSWERED, CLIENT_UNREACHABLE, CLIENT_TLS, CLIENT_TIMEOUT };

/* Lives in the arena. */
struct client_answer {
    enum client_failure failure;
    int status;
    struct headers headers;
    struct span body; /* followed by a NUL */
    bool truncated;
    int64_t retry_after_s; /* 0 if not stated */
    int64_t date;          /* by the server's clock, in unix seconds; likewise */
    int64_t took_ms;
};

/* True for an answer of any status. Else CAUSE_NETWORK, with answer->failure saying which kind. */
bool client_call(struct arena *arena, const struct client_request *request,
                 struct client_answer *answer, struct error *err);

#endif

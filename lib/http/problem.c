#include "http/problem.h"

static const char refused[] = "The signature could not be verified.";

static const struct problem problems[] = {
    {CAUSE_NO_SIGNATURE, 400, "Bad Request", "no_signature", refused, ""},
    {CAUSE_BAD_SIGNATURE, 400, "Bad Request", "bad_signature", refused, ""},
    {CAUSE_STALE, 400, "Bad Request", "stale", refused, ""},
    {CAUSE_INCOMPLETE, 400, "Bad Request", "incomplete", "The body is incomplete.", ""},
    {CAUSE_NOT_FOUND, 404, "Not Found", "unknown_source", "There is no such source.", ""},
    {CAUSE_METHOD, 405, "Method Not Allowed", "bad_method", "Webhooks are sent with POST.",
     "Allow: POST\r\n"},
    {CAUSE_TOO_SLOW, 408, "Request Timeout", "too_slow", "The body took too long to arrive.", ""},
    {CAUSE_TOO_LARGE, 413, "Content Too Large", "too_large", "The body is too large.", ""},
    {CAUSE_NONE, 503, "Service Unavailable", "unavailable", "Try again later.",
     "Retry-After: 30\r\n"},
};

const struct problem *problem_of(enum cause cause) {
    const struct problem *problem = problems;
    while (problem->cause != cause && problem->cause != CAUSE_NONE)
        problem++;
    return problem;
}

void problem_write(const struct problem *problem, const char *more_members, struct buffer *out) {
    buffer_printf(out,
                  "Status: %d %s\r\nContent-Type: application/problem+json\r\n"
                  "Cache-Control: no-store\r\n%s\r\n"
                  "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%d,\"detail\":\"%s\"%s}\n",
                  problem->status, problem->title, problem->headers, problem->title,
                  problem->status, problem->detail, more_members);
}

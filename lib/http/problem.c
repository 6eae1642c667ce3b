#include "http/problem.h"

static const char refused[] = "The signature could not be verified.";

static const struct problem problems[] = {
    {CAUSE_NO_SIGNATURE, 400, "Bad Request", "no_signature", refused, ""},
    {CAUSE_BAD_SIGNATURE, 400, "Bad Request", "bad_signature", refused, ""},
    {CAUSE_STALE, 400, "Bad Request", "stale", refused, ""},
    {CAUSE_INCOMPLETE, 400, "Bad Request", "incomplete", "The body is incomplete.", ""},
    {CAUSE_BAD_NOTICE, 400, "Bad Request", "bad_notice", "The notice names no valid id.", ""},
    {CAUSE_NOTICES_FULL, 503, "Service Unavailable", "notices_full", "Try again later.",
     "Retry-After: 30\r\n"},
    {CAUSE_NOT_FOUND, 404, "Not Found", "unknown_source", "There is no such source.", ""},
    {CAUSE_NO_PAGE, 404, "Not Found", "no_page", "There is no such source.", ""},
    {CAUSE_METHOD, 405, "Method Not Allowed", "bad_method", "Webhooks are sent with POST.",
     "Allow: POST\r\n"},
    {CAUSE_TOO_SLOW, 408, "Request Timeout", "too_slow", "The body took too long to arrive.", ""},
    {CAUSE_TOO_LARGE, 413, "Content Too Large", "too_large", "The body is too large.", ""},
    {CAUSE_BAD_TOKEN, 401, "Unauthorized", "bad_token",
     "Send the [api] token as Authorization: Bearer TOKEN.", "WWW-Authenticate: Bearer\r\n"},
    {CAUSE_BAD_ORDER, 400, "Bad Request", "bad_order", NULL, ""},
    {CAUSE_NO_ORDER, 404, "Not Found", "no_order", "There is no such order.", ""},
    {CAUSE_ORDER_PAID, 409, "Conflict", "order_paid",
     "The order has been paid, and cannot be changed.", ""},
    {CAUSE_ORDERS_READ_ONLY, 405, "Method Not Allowed", "bad_method",
     "With [orders], the orders are in your own table.", "Allow: GET\r\n"},
    {CAUSE_BAD_QUESTION, 400, "Bad Request", "bad_question", NULL, ""},
    {CAUSE_NOT_COVERED, 402, "Payment Required", "not_covered",
     "The account has not paid for this message.", ""},
    {CAUSE_NONE, 503, "Service Unavailable", "unavailable", "Try again later.",
     "Retry-After: 30\r\n"},
};

const struct problem *problem_of(enum cause cause) {
    const struct problem *problem = problems;
    while (problem->cause != cause && problem->cause != CAUSE_NONE)
        problem++;
    return problem;
}

void problem_write(const struct problem *problem, const struct error *err, const char *more_members,
                   struct buffer *out) {
    buffer_printf(out,
                  "Status: %d %s\r\nContent-Type: application/problem+json\r\n"
                  "Cache-Control: no-store\r\n%s\r\n"
                  "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%d,\"detail\":\"%s\"%s}\n",
                  problem->status, problem->title, problem->headers, problem->title,
                  problem->status, problem->detail ? problem->detail : err->detail, more_members);
}

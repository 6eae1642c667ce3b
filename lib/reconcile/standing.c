#include "reconcile/standing.h"

#include "reconcile/columns.h"

static const char *paid_words[] = {"paid",       "completed", "complete", "succeeded", "success",
                                   "successful", "captured",  "settled",  "confirmed", "paid out"};
static const char *unpaid_words[] = {"unpaid",
                                     "wait",
                                     "waiting",
                                     "pending",
                                     "processing",
                                     "open",
                                     "new",
                                     "created",
                                     "incomplete",
                                     "partial",
                                     "uncaptured",
                                     "failed",
                                     "declined",
                                     "rejected",
                                     "blocked",
                                     "canceled",
                                     "cancelled",
                                     "expired",
                                     "abandoned",
                                     "void",
                                     "voided",
                                     "requires action",
                                     "requires capture",
                                     "requires confirmation",
                                     "requires payment method"};

static bool is_among(const char *word, struct words words) {
    for (size_t i = 0; i < words.count; i++)
        if (names_match(word, words.items[i]))
            return true;
    return false;
}

enum standing standing_of(const char *word, struct words paid, struct words unpaid) {
    if (is_among(word, unpaid))
        return STANDING_UNPAID;
    if (is_among(word, paid) || is_among(word, (struct words){paid_words, COUNT(paid_words)}))
        return STANDING_PAID;
    if (names_match(word, "partially refunded") || names_match(word, "partial refund"))
        return STANDING_PARTLY_REFUNDED;
    if (names_match(word, "refunded"))
        return STANDING_REFUNDED;
    return is_among(word, (struct words){unpaid_words, COUNT(unpaid_words)}) ? STANDING_UNPAID
                                                                             : STANDING_UNKNOWN;
}

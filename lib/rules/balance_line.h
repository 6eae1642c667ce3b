/* Balance lines: what a provider says that a movement did to the shop's balance there. They carry
 * fees and payouts, and never touch the ledger. A [balance NAME] section reads one from events. */
#ifndef RULES_BALANCE_LINE_H
#define RULES_BALANCE_LINE_H

#include "rules/expression.h"

enum balance_kind {
    BALANCE_PAYMENT,
    BALANCE_REFUND,
    BALANCE_REFUND_FAILED,
    BALANCE_CHARGEBACK,
    BALANCE_CHARGEBACK_REVERSED, /* this and those above need a payment */
    BALANCE_FEE,                 /* that is a movement of its own */
    BALANCE_OTHER,               /* a reserve, say: it is in a payout, and does not explain it */
    BALANCE_PAYOUT,
    BALANCE_PAYOUT_FAILED,
    BALANCE_KIND_COUNT
};

/* These names are public. One more, "none", is for a section that states nothing. */
extern const char *const balance_kind_names[BALANCE_KIND_COUNT + 1];

/* Lines of one kind, payment and id are about the same movement, and each may state a part of it.
 * Amounts are decimal text in major units. What is not stated is NULL, or 0. */
struct balance_line {
    enum balance_kind kind;
    const char *payment;
    const char *id;         /* of the capture, refund, dispute, fee or payout */
    const char *currency;   /* the balance's, which need not be the buyer's */
    const char *amount;     /* before the fee; its sign counts only for `other` and `payout` */
    const char *fee;        /* negative if it is given back */
    const char *payout;     /* that the movement belongs to */
    const char *key;        /* of an export's row, where a movement may have several */
    int64_t occurred_at;    /* unix seconds */
    bool is_day;            /* as in struct event */
    bool has_own_payout_id; /* it names the payout as only an export does */
};

struct balance_lines {
    struct balance_line *items;
    size_t count;
};

enum balance_field {
    BALANCE_FIELD_PAYMENT,
    BALANCE_FIELD_ID,
    BALANCE_FIELD_CURRENCY,
    BALANCE_FIELD_AMOUNT,
    BALANCE_FIELD_FEE,
    BALANCE_FIELD_PAYOUT,
    BALANCE_FIELD_TIME,
    BALANCE_FIELD_COUNT
};

struct balance_rule {
    const struct ini_section *section;
    struct words types; /* none: any type */
    struct conditions conditions, where;
    enum balance_kind kind; /* BALANCE_KIND_COUNT: it states nothing */
    bool is_in_minor_units; /* even if the provider's other amounts are not */
    struct expression fields[BALANCE_FIELD_COUNT];
};

struct balance_rules {
    struct balance_rule *items;
    size_t count;
};

struct provider;

/* Adds the section to `rules`, in place of any of the same name. */
bool balance_rule_read(const struct settings_context *context, const struct ini_section *section,
                       struct balance_rules *rules, struct error *err);

/* Gives it the payment of [fields] if it needs one, and checks that its kind has all it needs. */
bool balance_rule_complete(struct balance_rule *rule, const struct expression *payment,
                           struct error *err);

/* Appends the lines that the provider's sections find in a subject of that type. False, with the
 * cause, if one could not be read; the others are there all the same. */
bool balance_lines_read(const struct provider *provider, const struct subject *subject,
                        const char *type, struct balance_lines *lines, struct error *err);

#endif

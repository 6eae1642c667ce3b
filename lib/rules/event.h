/* From a verified body to events. Every way in (webhook, spool, API, file, a person) ends in one of
 * these. */
#ifndef RULES_EVENT_H
#define RULES_EVENT_H

#include "rules/provider.h"

/* An event whose id or type starts with this tests the way in, and is always ignored. */
#define EVENT_PROBE_PREFIX "paidonce.probe."
/* In a URL's query, this asks the responder to say what it received, if it refuses it. */
#define EVENT_PROBE_QUERY "paidonce-probe="

/* A `besides` rule makes a second event, with an id such as evt_1+RULE. */
#define EVENT_COMPANION_MARK '+'

/* Why an event is stored without being applied. */
enum verdict { VERDICT_NONE, VERDICT_IGNORED, VERDICT_UNREADABLE, VERDICT_WRONG_MODE };

/* The decision that a verdict becomes; NULL for VERDICT_NONE. */
const char *verdict_name(enum verdict verdict);

struct event {
    const char *id;
    const char *type;    /* NULL if it could not be read */
    int64_t occurred_at; /* unix seconds; 0 if not stated */
    bool is_day;         /* only its calendar day is stated, which begins then in UTC */
    enum verdict verdict;
    const char *note;        /* the cause of a verdict, or a rule's note; never body text */
    const struct rule *rule; /* that matched, or NULL */
    const struct rule *subscription_rule; /* the same, one that adds to it, or NULL */
    unsigned facts;
    bool is_first;                   /* its invoice began its subscription */
    const char *fields[FIELD_COUNT]; /* NULL where absent; the amount in major units */
    /* The least and the most that a payment may count for, if either is not its amount. */
    const char *covers_least, *covers_most;
    const char *details[DETAIL_COUNT]; /* NULL where absent; amounts in major units */
    struct words aliases;   /* ids that it shares with another report of the same payment */
    bool is_tax_withheld;   /* the provider keeps the tax, and pays it itself */
    bool is_unlisted;       /* no rule applies, in a file that lists all that it knows */
    const char *invoice_is; /* as its rule says */
    const char *held;       /* the hold whose uncaptured rest the provider reports as refunded */
    const char *cause;      /* the same in all reviews of a payment that are one matter */
    const char *owner;      /* the connected account that it is from */
    bool foreign;           /* another shop's, by the order_prefix or the site_url */
    /* Only if no rule has tied it to a payment: the provider's ids in it, and the shop's own. */
    struct words names, references;
    struct shop_order shop_order;       /* in place of facts, from a source that is a shop */
    struct span forward;                /* its JSON, if the source forwards it; else no data */
    struct balance_lines balance_lines; /* fees and payouts: stored whatever its decision is */
};

struct events {
    struct event *items;
    size_t count;
};

/* How one source reads its bodies. */
struct reading {
    const struct provider *provider;
    bool test_mode;
    const char *order_prefix; /* may be NULL */
    struct words forward;     /* patterns of event types */
    bool subscriptions;       /* the [subscription NAME] rules are used */
    const char *site_url;     /* may be NULL */
};

/* Never fails and never returns none: what cannot be used is an event with a verdict, under an id
 * that no other body has. `signed_id` may be NULL. The result lives in the arena. */
struct events events_read(struct arena *arena, struct reading reading, struct span body,
                          const char *signed_id);

/* Sets the order from a reference as the provider has it, minding the order_prefix. */
void event_set_reference(struct event *event, const char *order_prefix, const char *reference);

#endif

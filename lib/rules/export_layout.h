/* The [export NAME] and [row NAME.KIND] sections: the files that a provider's dashboard gives, and
 * what their rows mean. All names here are public. */
#ifndef RULES_EXPORT_LAYOUT_H
#define RULES_EXPORT_LAYOUT_H

#include "document/cell.h"
#include "rules/balance_line.h"
#include "rules/fact.h"

/* The layout of common column names, which every provider has. */
#define EXPORT_PLAIN "plain"

enum export_field {
    EXPORT_TYPE,
    EXPORT_STATUS, /* these two are a layout's alone; a row's section may restate the others */
    EXPORT_PAYMENT,
    EXPORT_FOUND_BY, /* an id that leads to the payment, where the file lacks the payment's own */
    EXPORT_ID,       /* of the capture, refund, dispute, fee or payout, as the webhooks have it */
    EXPORT_KEY,      /* what tells the row from its like, where there is no such id */
    EXPORT_ORDER,
    EXPORT_SITE,
    EXPORT_CURRENCY,
    EXPORT_BALANCE_CURRENCY,
    EXPORT_PAYOUT,
    EXPORT_PAYOUT_DATE,
    EXPORT_REFUNDED_DATE,
    EXPORT_DATE,
    EXPORT_TIME,
    EXPORT_ZONE,
    EXPORT_MODE,
    EXPORT_AMOUNT, /* this and the rest are amounts */
    EXPORT_REFUNDED,
    EXPORT_BALANCE,
    EXPORT_FEE,
    EXPORT_FIELD_COUNT
};
extern const char *const export_field_names[EXPORT_FIELD_COUNT];

/* A payment's rows are booked in this order: money that has gone back first, so that its order is
 * never due to be fulfilled. */
enum row_fact {
    ROW_REFUND,
    ROW_REFUND_FAILED,
    ROW_CHARGEBACK,
    ROW_CHARGEBACK_REVERSED,
    ROW_NOT_COLLECTED,
    ROW_PAID,
    ROW_CAPTURED,
    ROW_MENTIONED, /* this and those above need a payment */
    ROW_FEE,
    ROW_OTHER,
    ROW_PAYOUT,
    ROW_PAYOUT_FAILED,
    ROW_REFUNDED, /* these two are read as ROW_PAID */
    ROW_PARTLY_REFUNDED,
    ROW_NONE,
    ROW_FACT_COUNT
};

/* What a row with that `fact` states, in the terms of the webhooks. */
struct row_kind {
    const char *name;
    enum fact fact;            /* FACT_COUNT: none */
    enum balance_kind balance; /* BALANCE_KIND_COUNT: none */
};
extern const struct row_kind row_kinds[ROW_FACT_COUNT];

struct row_rule {
    const struct ini_section *section;
    struct words types, statuses; /* none: any */
    struct conditions conditions;
    enum row_fact fact;
    bool is_dispute;
    const char *note;
    struct expression fields[EXPORT_FIELD_COUNT];
};

struct row_rules {
    struct row_rule *items; /* in the order in which they are tried */
    size_t count;
};

/* What else a column, a word in a cell or a time zone may be called. */
struct export_alias {
    const char *name;
    struct words others;
};

struct export_layout {
    const struct ini_section *section;
    const char *title;
    const char *base; /* the layout that it extends, which stands before it or is the plain one */
    struct {
        struct words *items;
        size_t count;
    } headers; /* a header that has all the columns of one of these is of this layout */
    struct {
        struct export_alias *items;
        size_t count;
    } aliases;
    struct words needs;
    struct words repeats; /* headings that the provider itself writes twice; the first counts */
    const char *refusal;
    enum date_order date_order;
    bool is_partial;         /* it does not list every payment of its period */
    bool has_own_payout_ids; /* events and the API give its payouts others */
    struct expression fields[EXPORT_FIELD_COUNT];
    struct row_rules rules;

    /* Of the plain layout: what keeps a common column name from misleading. */
    struct words payment_ids, provider_orders;
    const char *advice; /* also of any layout with `found_by`: what to do if that finds nothing */
};

struct export_layouts {
    struct export_layout *items;
    size_t count;
};

bool export_layouts_take(const struct ini_section *section);

/* Adds such a section. A layout that is there already gets its settings; a row takes the place of
 * one of its name, and else goes before those of other files. */
bool export_layouts_read(const struct settings_context *context, const struct ini_section *section,
                         struct export_layouts *layouts, struct error *err);

/* NULL if there is none of that name. */
struct export_layout *export_layout_find(struct export_layouts layouts, const char *name);

/* Reads the layout that EXPORT_PLAIN stands for, before any provider adds to it. */
const struct export_layout *export_layout_plain(struct arena *arena, struct error *err);

#endif

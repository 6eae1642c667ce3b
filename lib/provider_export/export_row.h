/* One row of a provider's export: what it says, in the terms of the webhooks. */
#ifndef PROVIDER_EXPORT_EXPORT_ROW_H
#define PROVIDER_EXPORT_EXPORT_ROW_H

#include "config/source.h"
#include "provider_export/columns.h"

/* What the file is silent on is NULL, or 0. Amounts are plain decimals in major units. */
struct export_row {
    const struct row_rule *rule;
    const char *payment, *id, *key, *reference, *payout;
    const char *amount, *refunded, *currency;     /* as the buyer sees them, without a sign */
    const char *balance, *fee, *balance_currency; /* as the provider books them, with one */
    int64_t at, paid_out_at, refunded_at;
    int32_t offset_s; /* of the zone that `at` was moved from */
    int32_t line;
    enum row_fact fact;
    bool is_foreign;                               /* it names another site than the source */
    bool is_day, is_paid_out_day, is_refunded_day; /* the time is a calendar day's start in UTC */
    bool is_sought; /* `payment` is only what the payment may be found by */
    bool is_folded; /* another row's amount includes this one's */
};

/* How far a zone's clocks are ahead of UTC when they show `local_s`. */
typedef bool zone_reader(void *user, const char *zone, int64_t local_s, int64_t *offset_s,
                         struct error *err);

struct export_list;

/* Gives each row that is sought its payment, if that can be found, and clears the mark. */
typedef bool payment_finder(void *user, struct arena *arena, struct export_list *list,
                            struct error *err);

/* What the file does not say itself. Starts as {0}, but for the source and the functions. */
struct export_options {
    const struct source *source;
    bool test_mode;
    const char *named[EXPORT_FIELD_COUNT]; /* as in struct column_choice */
    struct words paid, unpaid;             /* keys of further types and statuses */
    const char *currency, *zone;
    bool minor_units;
    char decimal_mark;
    enum date_order date_order;
    zone_reader *zone_offset;
    void *zone_user;
    payment_finder *find_payments;
    void *finder_user;
};

struct row_reader {
    struct export_options options;
    struct columns columns;
    const struct row_rule
        *paid;            /* a copy of that of the columns, which lasts as long as the rows */
    bool id_is_order;     /* the provider has no id of its own for a payment */
    struct moment period; /* of the rows so far; {0} if none had a date */
    bool has_dollars;     /* an amount has a $ */
    bool assumed_utc;     /* for a time in no stated zone */
};

/* Has the reader learn the file's decimal mark and order of dates, if this row shows them. */
void export_row_learn(struct row_reader *reader, struct row_cells cells);

/* The texts of `row` last as long as the cells. One that says nothing has the fact ROW_NONE. Errors
 * of the row are CAUSE_INPUT. */
bool export_row_read(struct row_reader *reader, struct row_cells cells, struct export_row *row,
                     struct error *err);

/* In whole or in part. */
bool export_row_is_refunded(const struct export_row *row);

#endif

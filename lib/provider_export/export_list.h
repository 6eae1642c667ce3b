/* All that a provider's export lists. Reading it is all or nothing. */
#ifndef PROVIDER_EXPORT_EXPORT_LIST_H
#define PROVIDER_EXPORT_EXPORT_LIST_H

#include "provider_export/export_row.h"

/* The id of a row that the file gives none starts with this. SQL knows it too, in
 * payments/facts.sql and books/compare.sql. */
#define EXPORT_OWN_ID "file/"

struct export_list {
    /* Each once. Sorted by payment, with those that have none last, and then by fact. Every row has
     * an id but those that are ROW_PAID or ROW_MENTIONED. */
    struct export_row *items;
    size_t count;
    struct moment period; /* of their dates; {0} if there are none */
    bool is_plain, is_partial, has_own_payout_ids, assumed_utc;
    bool has_unfound;    /* rows whose payment was sought in vain, and that are only mentioned */
    bool lacks_currency; /* some rows have an amount and no currency */
    bool has_dollars;    /* and a $ beside it */
    struct buffer room;  /* of the items */
};

/* `text` is UTF-8. Errors of the file are CAUSE_INPUT, with line and remedy. The list needs
 * export_list_free either way; its texts live in the arena. */
bool export_list_read(struct arena *arena, struct span text, struct export_options options,
                      struct export_list *list, struct error *err);
void export_list_free(struct export_list *list);

/* Whether they are about the same payment, capture, refund, chargeback, fee or payout. */
bool export_rows_belong_together(const struct export_row *a, const struct export_row *b);

/* Whether any row is about that payment. */
bool export_list_has(const struct export_list *list, const char *payment);

#endif

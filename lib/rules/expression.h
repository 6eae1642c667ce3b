/* The value of an expression in a body, or in a row of an export. */
#ifndef RULES_EXPRESSION_H
#define RULES_EXPRESSION_H

#include "money/amount.h"
#include "rules/condition.h"

enum { ID_BYTES = 255 };

/* What an expression is evaluated against. */
struct subject {
    struct view view;
    struct span body;
    const char *signed_id; /* may be NULL */
};

/* How a provider writes the amounts of one currency. */
struct unit {
    int minor_decimals; /* -1: in major units */
    bool rounds;        /* a fraction of a minor unit is rounded, and not refused */

    /* Only for the cells of an export. */
    char decimal_mark;    /* 0 if no cell has shown it */
    const char *currency; /* may be NULL */
};

/* Whether the terms of any alternative are all there. */
bool expression_is_present(const struct expression *expression, const struct subject *subject);

/* Each evaluates the first alternative whose terms are all present. If there is none, it succeeds
 * with NULL. What is present but unusable fails with CAUSE_UNREADABLE and never falls through to
 * the next alternative. Results live in the subject's arena. */

/* Terms joined by ':', which is escaped within them: UTF-8 of at most ID_BYTES. The elements of a
 * list must agree. */
bool expression_id(const struct expression *expression, const struct subject *subject,
                   const char **id, struct error *err);

/* The terms that such an id was joined from. */
struct words expression_id_parts(struct arena *arena, const char *id);

/* As expression_id, but one that is absent fails too. `name` says what it is. */
bool expression_required_id(const struct expression *expression, const char *name,
                            const struct subject *subject, const char **id, struct error *err);

/* The first term as an id, or as one for each element of its list; none if it is absent. */
bool expression_each(const struct expression *expression, const struct subject *subject,
                     struct words *ids, struct error *err);

/* Terms, and the elements of lists, added up, as decimal text in major units. */
bool expression_amount(const struct expression *expression, const struct subject *subject,
                       struct unit unit, const char **amount, struct error *err);

/* Likewise, where the values and the result may be negative. In a row, an empty cell counts as
 * zero, so the first alternative of which anything is there is taken; its errors are CAUSE_INPUT.
 */
bool expression_signed_amount(const struct expression *expression, const struct subject *subject,
                              struct unit unit, const char **amount, struct error *err);

/* Terms joined as they are, of any length. A NUL becomes U+FFFD; what is not UTF-8 is left out. */
const char *expression_text(const struct expression *expression, const struct subject *subject);

/* That text if it is a time or, of one pointer into a list, the latest time; else NULL. */
const char *expression_latest_time(const struct expression *expression,
                                   const struct subject *subject, int64_t *unix_s);

/* "sha256:" and the digest of the body, or of the item if it is one of a batch. */
const char *subject_hash(const struct subject *subject);

#endif

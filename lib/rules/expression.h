/* How a provider file names a value: terms joined by + or -, and alternatives joined by |.
 *
 *     /data/id + /status | @id | "none"
 */
#ifndef RULES_EXPRESSION_H
#define RULES_EXPRESSION_H

#include "base/settings.h"
#include "money/amount.h"
#include "rules/condition.h"

enum { ID_BYTES = 255 };

enum term_kind { TERM_POINTER, TERM_LITERAL, TERM_SIGNED_ID, TERM_HASH };

struct term {
    enum term_kind kind;
    const char *text; /* the pointer, or the literal without its quotes */
    bool is_subtracted;
    enum { TAKE_ALL, TAKE_ABS, TAKE_BASENAME } take; /* of what a pointer finds */
};

struct terms {
    struct term *items;
    size_t count;
};

struct expression {
    const char *written; /* NULL: not set. "": set to nothing, which hides an inherited one. */
    struct terms *items;
    size_t count;
};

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
};

setting_reader expression_read; /* struct expression: an id or a text */
setting_reader sum_read;        /* struct expression: an amount, whose terms may be subtracted */

/* Whether the terms of any alternative are all there. */
bool expression_is_present(const struct expression *expression, const struct subject *subject);

/* Each evaluates the first alternative whose terms are all present. If there is none, it succeeds
 * with NULL. What is present but unusable fails with CAUSE_UNREADABLE and never falls through to
 * the next alternative. Results live in the subject's arena. */

/* Terms joined by ':', which is escaped within them: UTF-8 of at most ID_BYTES. The elements of a
 * list must agree. */
bool expression_id(const struct expression *expression, const struct subject *subject,
                   const char **id, struct error *err);

/* Likewise, but one that is absent fails too. `name` says what it is. */
bool expression_required_id(const struct expression *expression, const char *name,
                            const struct subject *subject, const char **id, struct error *err);

/* The first term as an id, or as one for each element of its list; none if it is absent. */
bool expression_each(const struct expression *expression, const struct subject *subject,
                     struct words *ids, struct error *err);

/* Terms, and the elements of lists, added up, as decimal text in major units. */
bool expression_amount(const struct expression *expression, const struct subject *subject,
                       struct unit unit, const char **amount, struct error *err);

/* Likewise, where the values and the result may be negative. */
bool expression_signed_amount(const struct expression *expression, const struct subject *subject,
                              struct unit unit, const char **amount, struct error *err);

/* Terms joined as they are, of any length. A NUL becomes U+FFFD; what is not UTF-8 is left out. */
const char *expression_text(const struct expression *expression, const struct subject *subject);

/* "sha256:" and the digest of the body, or of the item if it is one of a batch. */
const char *subject_hash(const struct subject *subject);

#endif

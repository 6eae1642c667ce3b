/* How a provider file names a value: terms joined by +, and alternatives joined by |.
 *
 *     /data/id + /status | @id | "none"
 */
#ifndef PROVIDER_EXPRESSION_H
#define PROVIDER_EXPRESSION_H

#include "base/settings.h"
#include "money/amount.h"
#include "provider/document.h"

enum { ID_BYTES = 255 };

enum term_kind { TERM_POINTER, TERM_LITERAL, TERM_SIGNED_ID, TERM_HASH };

struct term {
    enum term_kind kind;
    const char *text; /* the pointer, or the literal without its quotes */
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
    struct arena *arena;
    const struct item *item;
    struct span body;
    const char *signed_id; /* may be NULL */
};

setting_reader expression_read; /* struct expression */

/* Each evaluates the first alternative whose terms are all present. If there is none, it succeeds
 * with NULL. What is present but unusable fails with CAUSE_UNREADABLE and never falls through to
 * the next alternative. Results live in the subject's arena. */

/* Terms joined by ':', which is escaped within them: UTF-8 of at most ID_BYTES. */
bool expression_id(const struct expression *expression, const struct subject *subject,
                   const char **id, struct error *err);

/* Terms added up, as decimal text in major units. With `minor_decimals` of 0 or more, the terms
 * count minor units and must be whole. */
bool expression_amount(const struct expression *expression, const struct subject *subject,
                       int minor_decimals, const char **amount, struct error *err);

/* Terms joined as they are, of any length. A NUL becomes U+FFFD; what is not UTF-8 is left out. */
const char *expression_text(const struct expression *expression, const struct subject *subject);

/* "sha256:" and the digest of the body, or of the item if it is one of a batch. */
const char *subject_hash(const struct subject *subject);

#endif

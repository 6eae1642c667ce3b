/* Bodies that are rewritten before they are verified. What rules read of one must be signed as the
 * body itself is, so that two bodies with one signature cannot read differently. */
#include "signature/canonical.h"
#include "base/json.h"
#include "document/document.h"
#include "document/form.h"
#include "fuzz.h"

static bool same(struct span a, struct span b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static void try_json(struct arena *arena, const struct scheme *scheme, unsigned modifiers,
                     struct json_object *root) {
    struct span once = canonical_json(arena, scheme, modifiers, root);
    struct json_object *again =
        document_parse_json(canonical_json_widened(arena, once), &(struct error){0});
    assert(again != NULL);
    /* PHP prints -0.0 as -0, which is read as 0. */
    struct span twice = canonical_json(arena, scheme, modifiers, again);
    assert(same(once, twice) || (modifiers & MODIFIER_PHP));
    json_object_put(again);
}

/* Escaped and joined as a form, the fields are a form that reads as the body does. */
static void try_form(struct arena *arena, const struct scheme *scheme, struct span input) {
    struct json_object *read = form_parse(canonical_form_end(scheme, 0, input), &(struct error){0});
    if (read == NULL)
        return;
    struct json_object *as_signed =
        form_parse(canonical_form(arena, scheme, MODIFIER_ESCAPED, input), &(struct error){0});
    json_object_object_del(read, scheme->field + 1);
    assert(json_object_equal(read, as_signed));
    canonical_form(arena, scheme, MODIFIER_SORTED, canonical_form_end(scheme, 0, input));
    canonical_form(arena, scheme, MODIFIER_SORTED_ANY_CASE, canonical_form_end(scheme, 0, input));
    canonical_form(arena, scheme, MODIFIER_UNSLASHED, canonical_form_end(scheme, 0, input));
    canonical_form_unslashed(arena, input);
    json_object_put(as_signed);
    json_object_put(read);
}

static void fuzz(struct arena *arena, struct span input) {
    const struct scheme scheme = {.field = "/sign", .form = {.equals = "=", .join = "&"}};
    try_form(arena, &scheme, input);
    struct json_object *root =
        document_parse_json(canonical_json_widened(arena, input), &(struct error){0});
    if (root == NULL)
        return;
    try_json(arena, &scheme, MODIFIER_SORTED, root);
    try_json(arena, &scheme, MODIFIER_PHP, root);
    json_object_put(root);
}

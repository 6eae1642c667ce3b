/* Form bodies and query strings. What is read must write itself as a form that can be read. */
#include "document/form.h"
#include "base/json.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct span input) {
    (void)arena;
    struct error err;
    struct json_object *form = form_parse(input, &err);
    if (form == NULL)
        return;
    struct buffer text = {0};
    form_write(form, &text);
    struct json_object *again = form_parse(buffer_span(&text), &err);
    assert(again != NULL && json_object_object_length(again) == json_object_object_length(form));
    json_object_put(again);
    json_object_put(form);
    buffer_free(&text);
}

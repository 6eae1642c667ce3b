#include "config/unchecked.h"

bool setting_unchecked(const struct settings_context *context, const char *value, void *target,
                       struct error *err) {
    static const char *const names[] = {"amount", "currency"};
    struct unchecked *unchecked = target;
    struct words words = text_split(context->arena, value, ", \t");
    for (size_t i = 0, index; i < words.count; i++) {
        if (!settings_choose(words.items[i], names, COUNT(names), &index, err))
            return false;
        *(index == 0 ? &unchecked->amount : &unchecked->currency) = true;
    }
    return words.count > 0 || FAIL(err, CAUSE_CONFIG, "lists nothing");
}

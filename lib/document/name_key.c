#include "document/name_key.h"

#include <ctype.h>
#include <fnmatch.h>

/* The bytes of the space, punctuation or separate accent that stands here; else 0. */
static size_t mark_size(const char *at) {
    static const char *const wide[] = {"\xc2\xa0", "\xe2\x80\xaf", "’", "–", "°", "º", "（", "）"};
    for (size_t i = 0; (*at & 0x80) && i < COUNT(wide); i++)
        if (text_after(at, wide[i]) != NULL)
            return strlen(wide[i]);
    return *at == '\xcc' && at[1] != '\0'
               ? 2
               : isspace((unsigned char)*at) || ispunct((unsigned char)*at);
}

/* The plain letter for one of À to ÿ; else 0. */
static char without_accent(const char *at) {
    static const char letters[32] = "aaaaaa\0ceeeeiiii\0nooooo\0\0uuuuy\0";
    return (char)(*at == '\xc3' && at[1] != '\0' ? letters[at[1] & 31] : 0);
}

static char *make_key(const char *at, bool keeps_stars, char key[NAME_KEY_SIZE]) {
    size_t size = 0;
    while (*at != '\0' && size < NAME_KEY_SIZE - 1) {
        size_t skipped = *at == '*' && keeps_stars ? 0 : mark_size(at);
        char plain = without_accent(at);
        if (skipped == 0)
            key[size++] = (char)(plain ? plain : tolower((unsigned char)*at));
        at += skipped > 0 ? skipped : plain ? 2 : 1;
    }
    key[size] = '\0';
    return key;
}

char *name_key(const char *name, char key[NAME_KEY_SIZE]) {
    return make_key(name, false, key);
}

struct words keys_of(struct arena *arena, struct words names) {
    struct words keys = {0};
    char key[NAME_KEY_SIZE];
    for (size_t i = 0; i < names.count; i++)
        *ARENA_PUSH(arena, keys) = arena_text(arena, make_key(names.items[i], true, key));
    return keys;
}

bool keys_match(struct words keys, const char *name) {
    char key[NAME_KEY_SIZE];
    if (keys.count > 0)
        name_key(name, key);
    for (size_t i = 0; i < keys.count; i++)
        if ((*keys.items[i] == *key || *keys.items[i] == '*') &&
            fnmatch(keys.items[i], key, 0) == 0)
            return true;
    return false;
}

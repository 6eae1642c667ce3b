#include "provider/expression.h"

#include "base/encoding.h"

#include <string.h>

/* Also what json-c makes of any lone surrogate, so two different ids could both read as this. */
static const char replacement_character[] = "\xef\xbf\xbd";

static bool read_term(struct arena *arena, const char **at, struct term *term, struct error *err) {
    const char *start = *at;
    if (*start == '"') {
        const char *end = strchr(start + 1, '"');
        if (end == NULL || end == start + 1)
            return FAIL(err, CAUSE_CONFIG, "a literal is empty or lacks its closing quote");
        *term =
            (struct term){TERM_LITERAL, arena_copy(arena, start + 1, (size_t)(end - start - 1))};
        *at = end + 1;
        return true;
    }
    *at += strcspn(start, " \t|+");
    term->text = arena_copy(arena, start, (size_t)(*at - start));
    if (text_after(term->text, "/") || text_after(term->text, "../"))
        term->kind = TERM_POINTER;
    else if (strcmp(term->text, "@id") == 0)
        term->kind = TERM_SIGNED_ID;
    else if (strcmp(term->text, "@hash") == 0)
        term->kind = TERM_HASH;
    else
        return FAIL(err, CAUSE_CONFIG, "expected a /pointer, a \"literal\", @id or @hash");
    return true;
}

bool expression_read(const struct settings_context *context, const char *value, void *target,
                     struct error *err) {
    struct expression *expression = target;
    *expression = (struct expression){.written = value};
    const char *at = value;
    for (char joiner = *value != '\0' ? '|' : '\0'; joiner != '\0'; joiner = *at++) {
        if (joiner == '|')
            *ARENA_PUSH(context->arena, *expression) = (struct terms){0};
        else if (joiner != '+')
            return FAIL(err, CAUSE_CONFIG, "terms are joined by + or |");
        struct terms *terms = &expression->items[expression->count - 1];
        at += strspn(at, " \t");
        if (!read_term(context->arena, &at, ARENA_PUSH(context->arena, *terms), err))
            return false;
        at += strspn(at, " \t");
    }
    return true;
}

const char *subject_hash(const struct subject *subject) {
    const struct item *item = subject->item;
    bool in_batch = item->object != item->root;
    return arena_printf(
        subject->arena, "sha256:%s",
        sha256_hex(subject->arena, in_batch ? value_text(item->object) : subject->body));
}

static bool is_present(const struct term *term, const struct subject *subject) {
    if (term->kind == TERM_POINTER)
        return item_find(subject->item, term->text) != NULL;
    return term->kind != TERM_SIGNED_ID || subject->signed_id != NULL;
}

/* The first alternative that is all there, or an empty one. */
static struct terms choose(const struct expression *expression, const struct subject *subject) {
    for (size_t i = 0; i < expression->count; i++) {
        struct terms terms = expression->items[i];
        size_t present = 0;
        while (present < terms.count && is_present(&terms.items[present], subject))
            present++;
        if (present == terms.count)
            return terms;
    }
    return (struct terms){0};
}

static bool blame(const struct term *term, struct error *err) {
    struct error phrase = *err;
    return FAIL(err, CAUSE_UNREADABLE, "%s %s", term->text, phrase.detail);
}

static bool term_bytes(const struct term *term, const struct subject *subject, struct span *bytes,
                       struct error *err) {
    if (term->kind != TERM_POINTER) {
        *bytes = span_of(term->kind == TERM_LITERAL ? term->text
                         : term->kind == TERM_HASH  ? subject_hash(subject)
                                                    : subject->signed_id);
        return true;
    }
    struct json_object *value = item_find(subject->item, term->text);
    if (!value_is_scalar(value, err))
        return blame(term, err);
    *bytes = value_text(value);
    return true;
}

/* The term as text that is short and sound enough for a key. */
static bool term_word(const struct term *term, const struct subject *subject, const char **word,
                      struct error *err) {
    struct span bytes;
    if (!term_bytes(term, subject, &bytes, err))
        return false;
    if (bytes.size > ID_BYTES)
        return FAIL(err, CAUSE_UNREADABLE, "%s is longer than %d bytes", term->text, ID_BYTES);
    *word = arena_copy(subject->arena, bytes.data, bytes.size);
    if (!text_is_utf8(bytes) || strstr(*word, replacement_character) != NULL)
        return FAIL(err, CAUSE_UNREADABLE, "%s is not valid text", term->text);
    return true;
}

static const char *escape_colons(struct arena *arena, const char *word) {
    char *escaped = arena_alloc(arena, 2 * strlen(word) + 1), *out = escaped;
    for (; *word != '\0'; *out++ = *word++)
        if (*word == ':' || *word == '\\')
            *out++ = '\\';
    return escaped;
}

bool expression_id(const struct expression *expression, const struct subject *subject,
                   const char **id, struct error *err) {
    struct terms terms = choose(expression, subject);
    const char *joined = NULL, *word;
    *id = NULL;
    for (size_t i = 0; i < terms.count; i++) {
        if (!term_word(&terms.items[i], subject, &word, err))
            return false;
        word = terms.count > 1 ? escape_colons(subject->arena, word) : word;
        joined = joined ? arena_printf(subject->arena, "%s:%s", joined, word) : word;
    }
    if (joined != NULL && strlen(joined) > 4 * (size_t)ID_BYTES) /* a key must fit in its index */
        return FAIL(err, CAUSE_UNREADABLE, "%s is longer than %d bytes when joined",
                    expression->written, 4 * ID_BYTES);
    *id = joined;
    return true;
}

bool expression_amount(const struct expression *expression, const struct subject *subject,
                       int minor_decimals, const char **amount, struct error *err) {
    struct terms terms = choose(expression, subject);
    struct amount sum = {0}, addend;
    *amount = NULL;
    for (size_t i = 0; i < terms.count; i++) {
        const struct term *term = &terms.items[i];
        const char *word;
        if (!term_word(term, subject, &word, err))
            return false;
        if (!amount_parse(word, minor_decimals < 0 ? 0 : minor_decimals, &addend, err))
            return blame(term, err);
        if (minor_decimals >= 0 && !amount_fits(&addend, minor_decimals))
            return FAIL(err, CAUSE_UNREADABLE, "%s is not a whole number of minor units",
                        term->text);
        if (!amount_add(&sum, &addend))
            return FAIL(err, CAUSE_UNREADABLE, "%s is too large", expression->written);
    }
    if (terms.count > 0)
        *amount = amount_format(&sum, arena_alloc(subject->arena, AMOUNT_TEXT_SIZE));
    return true;
}

const char *expression_text(const struct expression *expression, const struct subject *subject) {
    struct terms terms = choose(expression, subject);
    struct buffer text = {0};
    struct span bytes;
    struct error ignored;
    for (size_t i = 0; i < terms.count && term_bytes(&terms.items[i], subject, &bytes, &ignored);
         i++)
        for (size_t at = 0; at < bytes.size; at++)
            if (bytes.data[at] == '\0')
                buffer_add_text(&text, replacement_character);
            else
                buffer_add(&text, &bytes.data[at], 1);
    const char *result = text.size > 0 && text_is_utf8(buffer_span(&text))
                             ? arena_text(subject->arena, text.data)
                             : NULL;
    buffer_free(&text);
    return result;
}

#include "rules/expression.h"

#include "base/encoding.h"
#include "base/timestamp.h"
#include "document/cell.h"

#include <string.h>

/* Also what json-c makes of any lone surrogate, so two different ids could both read as this. */
static const char replacement_character[] = "\xef\xbf\xbd";

const char *subject_hash(const struct subject *subject) {
    struct view view = subject->view;
    bool in_batch = view.item->object != view.item->root;
    return arena_printf(
        view.arena, "sha256:%s",
        sha256_hex(view.arena, in_batch ? value_text(view.item->object) : subject->body));
}

static bool is_present(const struct term *term, const struct subject *subject) {
    if (term->kind == TERM_COLUMN)
        return subject->view.row != NULL && *term_in_row(term, *subject->view.row) != '\0';
    if (term->kind == TERM_POINTER)
        return view_select(subject->view, term->text).count > 0;
    return term->kind != TERM_SIGNED_ID || subject->signed_id != NULL;
}

/* The first alternative that is all there, or in a row partly there; else an empty one. */
static struct terms choose(const struct expression *expression, const struct subject *subject) {
    for (size_t i = 0; i < expression->count; i++) {
        struct terms terms = expression->items[i];
        size_t present = 0;
        for (size_t k = 0; k < terms.count; k++)
            present += is_present(&terms.items[k], subject);
        if (present >= (subject->view.row ? 1 : terms.count))
            return terms;
    }
    return (struct terms){0};
}

bool expression_is_present(const struct expression *expression, const struct subject *subject) {
    return choose(expression, subject).count > 0;
}

static bool blame(const struct term *term, struct error *err) {
    struct error phrase = *err;
    return FAIL(err, CAUSE_UNREADABLE, "%s %s", term->text, phrase.detail);
}

struct spans {
    struct span *items;
    size_t count;
};

static struct span taken(const struct term *term, struct span text) {
    size_t skipped = term->take == TAKE_ABS && *text.data == '-';
    for (size_t i = 0; term->take == TAKE_BASENAME && i + 1 < text.size; i++)
        skipped = text.data[i] == '/' ? i + 1 : skipped;
    return (struct span){text.data + skipped, text.size - skipped};
}

/* What a term that is present stands for: one value, or one for each element of a list. */
static bool term_values(const struct term *term, const struct subject *subject,
                        struct spans *values, struct error *err) {
    struct arena *arena = subject->view.arena;
    *values = (struct spans){0};
    if (term->kind != TERM_POINTER) {
        struct span value = span_of(term->kind == TERM_LITERAL ? term->text
                                    : term->kind == TERM_HASH  ? subject_hash(subject)
                                                               : subject->signed_id);
        *ARENA_PUSH(arena, *values) = value;
        return true;
    }
    struct selection found = view_select(subject->view, term->text);
    if (found.has_gaps)
        return FAIL(err, CAUSE_UNREADABLE, "%s is missing in an element of its list", term->text);
    for (size_t i = 0; i < found.count; i++) {
        if (!value_is_scalar(found.items[i], err))
            return blame(term, err);
        *ARENA_PUSH(arena, *values) = taken(term, value_text(found.items[i]));
    }
    return true;
}

/* Those values as text that is short and sound enough for a key. */
static bool term_words(const struct term *term, const struct subject *subject, struct words *words,
                       struct error *err) {
    struct arena *arena = subject->view.arena;
    struct spans values;
    *words = (struct words){0};
    if (!term_values(term, subject, &values, err))
        return false;
    for (size_t i = 0; i < values.count; i++) {
        struct span bytes = values.items[i];
        if (bytes.size > ID_BYTES)
            return FAIL(err, CAUSE_UNREADABLE, "%s is longer than %d bytes", term->text, ID_BYTES);
        const char *word = arena_copy(arena, bytes.data, bytes.size);
        if (!text_is_utf8(bytes) || strstr(word, replacement_character) != NULL)
            return FAIL(err, CAUSE_UNREADABLE, "%s is not valid text", term->text);
        *ARENA_PUSH(arena, *words) = word;
    }
    return true;
}

/* The one word that they all are. */
static bool term_word(const struct term *term, const struct subject *subject, const char **word,
                      struct error *err) {
    struct words words;
    if (!term_words(term, subject, &words, err))
        return false;
    *word = "";
    for (size_t i = 0; i < words.count; *word = words.items[i++])
        if (i > 0 && !text_equal(*word, words.items[i]))
            return FAIL(err, CAUSE_UNREADABLE, "%s differs within its list", term->text);
    return true;
}

static const char *escape_colons(struct arena *arena, const char *word) {
    char *escaped = arena_alloc(arena, 2 * strlen(word) + 1), *out = escaped;
    for (; *word != '\0'; *out++ = *word++)
        if (*word == ':' || *word == '\\')
            *out++ = '\\';
    return escaped;
}

struct words expression_id_parts(struct arena *arena, const char *id) {
    struct words parts = {0};
    char *out = arena_alloc(arena, strlen(id) + 1);
    for (*ARENA_PUSH(arena, parts) = out; *id != '\0'; id++)
        if (*id == ':') {
            *out++ = '\0';
            *ARENA_PUSH(arena, parts) = out;
        } else {
            id += *id == '\\' && id[1] != '\0';
            *out++ = *id;
        }
    *out = '\0';
    return parts;
}

bool expression_id(const struct expression *expression, const struct subject *subject,
                   const char **id, struct error *err) {
    struct arena *arena = subject->view.arena;
    struct terms terms = choose(expression, subject);
    const char *joined = NULL, *word;
    *id = NULL;
    for (size_t i = 0; i < terms.count; i++) {
        if (!term_word(&terms.items[i], subject, &word, err))
            return false;
        word = terms.count > 1 ? escape_colons(arena, word) : word;
        joined = joined ? arena_printf(arena, "%s:%s", joined, word) : word;
    }
    if (joined != NULL && strlen(joined) > 4 * (size_t)ID_BYTES) /* a key must fit in its index */
        return FAIL(err, CAUSE_UNREADABLE, "%s is longer than %d bytes when joined",
                    expression->written, 4 * ID_BYTES);
    *id = joined;
    return true;
}

bool expression_required_id(const struct expression *expression, const char *name,
                            const struct subject *subject, const char **id, struct error *err) {
    return expression_id(expression, subject, id, err) &&
           (*id != NULL || FAIL(err, CAUSE_UNREADABLE, "the %s is missing: nothing at %s", name,
                                expression->written));
}

bool expression_each(const struct expression *expression, const struct subject *subject,
                     struct words *ids, struct error *err) {
    struct terms terms = choose(expression, subject);
    *ids = (struct words){0};
    return terms.count == 0 || term_words(&terms.items[0], subject, ids, err);
}

struct sum {
    struct signed_amount total;
    bool is_signed; /* a value, and the result, may be negative */
};

static bool cell_add(const struct term *term, struct row_cells row, struct unit unit,
                     struct sum *sum, struct error *err) {
    const char *text = term_in_row(term, row);
    struct signed_amount addend;
    return *text == '\0' || (cell_signed_amount(text, unit.decimal_mark, unit.currency,
                                                unit.minor_decimals, &addend, err) &&
                             (signed_add(&sum->total, addend, term->is_subtracted) ||
                              FAIL(err, CAUSE_INPUT, "its amounts are too large to add up")));
}

static bool term_add(const struct term *term, const struct subject *subject, struct unit unit,
                     struct sum *sum, struct error *err) {
    if (subject->view.row != NULL)
        return cell_add(term, *subject->view.row, unit, sum, err);
    bool is_minor = unit.minor_decimals >= 0;
    struct words words;
    if (!term_words(term, subject, &words, err))
        return false;
    for (size_t i = 0; i < words.count; i++) {
        struct signed_amount addend = {.is_negative = sum->is_signed && words.items[i][0] == '-'};
        if (!amount_parse(words.items[i] + addend.is_negative, is_minor ? unit.minor_decimals : 0,
                          &addend.size, err))
            return blame(term, err);
        if (is_minor && !unit.rounds && !amount_fits(&addend.size, unit.minor_decimals))
            return FAIL(err, CAUSE_UNREADABLE, "%s is not a whole number of minor units",
                        term->text);
        if (!signed_add(&sum->total, addend, term->is_subtracted))
            return FAIL(err, CAUSE_UNREADABLE, "%s is too large", term->text);
    }
    return true;
}

static bool add_up(const struct expression *expression, const struct subject *subject,
                   struct unit unit, struct sum sum, const char **amount, struct error *err) {
    struct terms terms = choose(expression, subject);
    *amount = NULL;
    if (terms.count == 0)
        return true;
    for (size_t i = 0; i < terms.count; i++)
        if (!term_add(&terms.items[i], subject, unit, &sum, err))
            return false;
    if (!sum.is_signed && signed_is_below_zero(sum.total))
        return FAIL(err, CAUSE_UNREADABLE, "%s is negative", expression->written);
    if (unit.rounds && unit.minor_decimals >= 0 &&
        !amount_round(&sum.total.size, unit.minor_decimals))
        return FAIL(err, CAUSE_UNREADABLE, "%s is too large", expression->written);
    *amount = signed_format(sum.total, arena_alloc(subject->view.arena, SIGNED_TEXT_SIZE));
    return true;
}

bool expression_amount(const struct expression *expression, const struct subject *subject,
                       struct unit unit, const char **amount, struct error *err) {
    return add_up(expression, subject, unit, (struct sum){0}, amount, err);
}

bool expression_signed_amount(const struct expression *expression, const struct subject *subject,
                              struct unit unit, const char **amount, struct error *err) {
    return add_up(expression, subject, unit, (struct sum){.is_signed = true}, amount, err);
}

static void add_without_nul(struct buffer *text, struct span bytes) {
    for (size_t at = 0; at < bytes.size; at++)
        if (bytes.data[at] == '\0')
            buffer_add_text(text, replacement_character);
        else
            buffer_add(text, &bytes.data[at], 1);
}

const char *expression_text(const struct expression *expression, const struct subject *subject) {
    struct terms terms = choose(expression, subject);
    struct buffer text = {0};
    struct spans values;
    struct error ignored;
    for (size_t i = 0; i < terms.count && term_values(&terms.items[i], subject, &values, &ignored);
         i++)
        for (size_t j = 0; j < values.count; j++)
            add_without_nul(&text, values.items[j]);
    const char *result = text.size > 0 && text_is_utf8(buffer_span(&text))
                             ? arena_text(subject->view.arena, text.data)
                             : NULL;
    buffer_free(&text);
    return result;
}

const char *expression_latest_time(const struct expression *expression,
                                   const struct subject *subject, int64_t *unix_s) {
    struct terms terms = choose(expression, subject);
    const char *latest = NULL;
    if (terms.count != 1 || terms.items->kind != TERM_POINTER || terms.items->take != TAKE_ALL) {
        latest = expression_text(expression, subject);
        return latest != NULL && timestamp_parse(latest, unix_s) ? latest : NULL;
    }
    struct selection values = view_select(subject->view, terms.items->text);
    for (size_t i = 0; i < values.count; i++) {
        const char *text = value_text(values.items[i]).data;
        int64_t time;
        if (timestamp_parse(text, &time) && (latest == NULL || time > *unix_s)) {
            latest = text;
            *unix_s = time;
        }
    }
    return latest;
}

#include "report/double_entries.h"

#include "report/query.h"

#include <ctype.h>
#include <string.h>

enum { ACCOUNT_WIDTH = 34, AMOUNT_WIDTH = 12 };

/* Others' text. What could end a field, or start a comment, tag, date or account, becomes %XX. */
static void add_escaped(struct buffer *out, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++)
        if (*at > ' ' && *at <= '~' && strchr("%;,:|[]\"", *at) == NULL)
            buffer_add(out, at, 1);
        else
            buffer_printf(out, "%%%02X", *at);
}

static void add_currency(struct buffer *out, const char *currency) {
    currency = currency && *currency != '\0' ? currency : "XXX"; /* ISO 4217 for none */
    bool is_word = true;
    for (const char *at = currency; *at != '\0'; at++)
        is_word &= isalpha((unsigned char)*at) != 0;
    buffer_add_text(out, is_word ? " " : " \"");
    add_escaped(out, currency);
    buffer_add_text(out, is_word ? "" : "\"");
}

struct journal {
    struct output output;
    struct buffer text; /* not written yet */
    bool declares;
    struct arena arena;
    struct words declarations; /* of the accounts and currencies so far */
};

/* Notes a declaration of the name with which the text ends, and which begins at `start`. */
static void declare(struct journal *journal, const char *directive, size_t start) {
    if (!journal->declares)
        return;
    struct buffer line = {0};
    buffer_printf(&line, "%s %s", directive, buffer_text(&journal->text) + start);
    if (!words_contain(journal->declarations, buffer_text(&line)))
        *ARENA_PUSH(&journal->arena, journal->declarations) =
            arena_text(&journal->arena, buffer_text(&line));
    buffer_free(&line);
}

static void add_posting(struct journal *journal, const struct rows *entry, const char *side,
                        const char *amount, const char *currency) {
    struct buffer *out = &journal->text;
    const char *account = rows_text(entry, 0, side);
    buffer_add_text(out, "\n    ");
    size_t start = out->size;
    buffer_add_text(out, account);
    if (account[strlen(account) - 1] == ':')
        add_escaped(out, rows_text(entry, 0, "scope"));
    declare(journal, "account", start);
    size_t width = out->size - start;
    buffer_printf(out, "%*s  %*s", width < ACCOUNT_WIDTH ? (int)(ACCOUNT_WIDTH - width) : 0, "",
                  AMOUNT_WIDTH, amount);
    start = out->size + 1; /* past the space */
    add_currency(out, currency);
    declare(journal, "commodity", start);
}

static const char *unsigned_part(const char *amount) {
    return amount + (*amount == '-');
}

static void add_postings(struct journal *journal, const struct rows *entry) {
    struct buffer *out = &journal->text;
    const char *amount = rows_text(entry, 0, "amount"), *cost = rows_text(entry, 0, "cost");
    const char *currency = rows_text(entry, 0, "currency");
    add_posting(journal, entry, "debit", amount, currency);
    if (cost != NULL) {
        amount = cost;
        currency = rows_text(entry, 0, "cost_currency");
        buffer_printf(out, " @@ %s", unsigned_part(cost));
        add_currency(out, currency);
    }
    struct buffer opposite = {0};
    buffer_printf(&opposite, "%s%s", *amount == '-' ? "" : "-", unsigned_part(amount));
    add_posting(journal, entry, "credit", buffer_text(&opposite), currency);
    buffer_free(&opposite);
}

/* The first id that it has goes into the description, and all go into tags. */
static void add_heading(struct buffer *out, const struct rows *entry) {
    static const char *const ids[][2] = {{"order", "order_id"},
                                         {"account", "account"},
                                         {"payment", "payment_id"},
                                         {"id", "item_id"},
                                         {"payout", "payout_id"}};
    bool is_known = rows_text(entry, 0, "amount") != NULL;
    const char *number = rows_text(entry, 0, "entry"), *separator = "  ; ", *id = NULL;
    buffer_printf(out, "%s %s", rows_text(entry, 0, "day"), is_known ? "" : "! ");
    if (number != NULL)
        buffer_printf(out, "(%s) ", number);
    buffer_printf(out, "%s ", rows_text(entry, 0, "kind"));
    for (size_t i = 0; i < COUNT(ids) && id == NULL; i++)
        id = rows_text(entry, 0, ids[i][1]);
    add_escaped(out, id ? id : "");
    buffer_add_text(out, is_known ? "" : " of an unknown amount");
    for (size_t i = 0; i < COUNT(ids); i++)
        if ((id = rows_text(entry, 0, ids[i][1])) != NULL) {
            buffer_printf(out, "%s%s:", separator, ids[i][0]);
            add_escaped(out, id);
            separator = ", ";
        }
}

static bool write_entry(void *user, const struct rows *entry, struct error *err) {
    struct journal *journal = user;
    struct buffer *text = &journal->text;
    if (rows_count(entry) > 0) {
        buffer_add_text(text, "\n");
        add_heading(text, entry);
        if (rows_text(entry, 0, "amount") != NULL)
            add_postings(journal, entry);
        buffer_add_text(text, "\n");
    }
    return output_flush(journal->output, text, err);
}

bool double_entries_write(struct db *db, struct period period, bool declares, struct output output,
                          struct error *err) {
    struct journal journal = {.output = output, .declares = declares};
    /* So that 1.500 KWD stays what it is within books that write 1.500,00 EUR. */
    buffer_add_text(&journal.text, "decimal-mark .\n");
    bool ok = db_stream(db, query_text("journal"), DB_ARGS(period.from, period.to), write_entry,
                        &journal, err);
    for (size_t i = 0; i < journal.declarations.count; i++)
        buffer_printf(&journal.text, "%s%s\n", i == 0 ? "\n" : "", journal.declarations.items[i]);
    ok = ok && output_flush(output, &journal.text, err);
    buffer_free(&journal.text);
    arena_free(&journal.arena);
    return ok;
}

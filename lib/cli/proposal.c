#include "cli/proposal.h"

#include "cli/interview.h"
#include "report/table.h"
#include "store/survey.h"

#include <string.h>
#include <strings.h>

/* Those of the states that are among the usual words, with commas between; at most `most`. */
static const char *states_like(struct arena *arena, struct words states, const char *usual,
                               size_t most) {
    struct words words = text_split(arena, usual, " ");
    const char *found = NULL;
    for (size_t i = 0; i < words.count; i++)
        for (size_t k = 0; k < states.count && most > 0; k++)
            if (strcasecmp(words.items[i], states.items[k]) == 0) {
                found =
                    found ? arena_printf(arena, "%s, %s", found, states.items[k]) : states.items[k];
                most--;
            }
    return found;
}

static bool ask_states(const struct invocation *call, struct words states,
                       struct json_object *answers, struct error *err) {
    struct arena *arena = call->arena;
    const char *paid =
        states_like(arena, states, "paid true processing completed complete confirmed", 1);
    const char *payable = states_like(
        arena, states,
        "pending new unpaid created open awaiting_payment pending_payment waiting failed false",
        states.count);
    for (size_t i = 0; i < states.count; i++) {
        fputs(i == 0 ? "Its states: " : ", ", stdout);
        table_print_text(stdout, states.items[i]);
        fputs(i + 1 == states.count ? "\n" : "", stdout);
    }
    paid = interview_ask(call, "paid", "The state of a paid order", paid ? paid : "paid");
    payable = interview_ask(call, "payable", "The states from which an order may be paid",
                            payable             ? payable
                            : states.count == 0 ? "pending"
                                                : NULL);
    json_add_text(answers, "paid", paid);
    json_add_text(answers, "payable", payable);
    json_add_text(answers, "refunded",
                  interview_ask(call, "refunded", "The state of an order that is refunded in full",
                                states_like(arena, states, "refunded", 1)));
    return (paid != NULL && payable != NULL) ||
           FAIL(err, CAUSE_USAGE, "name the states with --paid and --payable");
}

static bool ask_columns(const struct invocation *call, const struct rows *proposed,
                        struct json_object *answers, struct error *err) {
    static const struct {
        const char *setting, *flag, *question;
        bool required;
    } columns[] = {
        {"id_column", "id-column", "The column that providers name an order by", true},
        {"state_column", "state-column", "The column of its state", true},
        {"amount_column", "amount-column", "The column of its total", false},
        {"currency_column", "currency-column", "The column of its currency", false},
    };
    struct settings_context context = {.arena = call->arena};
    for (size_t i = 0; i < COUNT(columns); i++) {
        const char *name = interview_ask(call, columns[i].flag, columns[i].question,
                                         rows_text(proposed, 0, columns[i].setting));
        if (name == NULL ? columns[i].required : !setting_identifier(&context, name, &name, err))
            return FAIL(err, CAUSE_USAGE, "name a column with --%s", columns[i].flag);
        json_add_text(answers, columns[i].setting, name);
    }
    if (json_member_text(answers, "amount_column") == NULL)
        return true;
    json_add_text(answers, "amount_unit",
                  interview_ask(call, "amount-unit",
                                "Is the total in major (19.99) or minor (1999) units",
                                rows_text(proposed, 0, "amount_unit")));
    if (json_member_text(answers, "currency_column") == NULL)
        json_add_text(answers, "currency",
                      interview_ask(call, "currency", "The currency of every order", NULL));
    return true;
}

bool proposal_make(const struct invocation *call, struct db *db, struct json_object *answers,
                   struct error *err) {
    struct rows *proposed = survey_table(db, NULL, err);
    if (proposed == NULL)
        return false;
    const char *table =
        rows_count(proposed) > 0 ? arena_text(call->arena, rows_text(proposed, 0, "table")) : NULL;
    rows_free(proposed);
    table =
        interview_ask(call, "table", "The table of your orders (none for a built-in one)", table);
    if (table == NULL)
        return true;

    proposed = survey_table(db, table, err);
    bool ok = proposed != NULL &&
              (rows_count(proposed) > 0 || FAIL(err, CAUSE_USAGE, "there is no table %s", table));
    if (ok)
        json_add_text(answers, "table", rows_text(proposed, 0, "table"));
    struct words states;
    ok = ok && ask_columns(call, proposed, answers, err) &&
         survey_states(db, call->arena, json_member_text(answers, "table"),
                       json_member_text(answers, "state_column"), &states, err) &&
         ask_states(call, states, answers, err);
    rows_free(proposed);
    return ok;
}

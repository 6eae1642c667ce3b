#include "cli/orders_interview.h"

#include "cli/interview.h"
#include "report/table.h"
#include "shop/survey.h"

#include <string.h>
#include <strings.h>

/* In the order in which they are asked and written. Each has a flag of its name, with dashes. */
static const struct question {
    const char *setting;
    const char *text;      /* NULL: it is written as proposed, and not asked */
    const char *only_with; /* a setting without which this one has no meaning */
    const char *unless;    /* one that takes its place */
    bool is_required;
    bool is_state; /* so that "none" is a value */
} questions[] = {
    {"id_column", "The column that providers name an order by", .is_required = true},
    {"where", .text = NULL},
    {"state_column", "The column of its state", .unless = "paid_if"},
    {"paid", "The state of a paid order", "state_column", .is_required = true, .is_state = true},
    {"payable", "The states from which an order may be paid", "state_column", .is_required = true,
     .is_state = true},
    {"refunded", "The state of an order that is refunded in full", .only_with = "state_column"},
    {"paid_if", "The SQL condition that an order, o, is paid", .unless = "state_column",
     .is_required = true},
    {"payable_if", .text = NULL},
    {"amount_column", "The column of its total", .unless = "amount_sql"},
    {"amount_sql", .unless = "amount_column"},
    {"amount_unit", "Is the total in major (19.99) or minor (1999) units",
     .only_with = "amount_column"},
    {"currency_column", "The column of its currency", .unless = "currency"},
    {"currency", "The currency of every order", .unless = "currency_column"},
    {"set_paid", .text = NULL},
    {"set_refunded", .text = NULL},
    {"update", .text = NULL},
};

struct interview {
    const struct invocation *call;
    struct db *db;
    struct json_object *answers;
    struct survey survey;
    const char *table;
    struct words states; /* that the state column can or does hold */
};

static const char *flag_of(struct arena *arena, const char *setting) {
    char *flag = arena_text(arena, setting);
    for (char *at = flag; (at = strchr(at, '_')) != NULL;)
        *at = '-';
    return flag;
}

/* Whether the setting has been answered, or will be by its flag. */
static bool is_set(const struct interview *interview, const char *setting) {
    const char *flag = command_flag(interview->call, flag_of(interview->call->arena, setting));
    return json_member_text(interview->answers, setting) != NULL ||
           (flag != NULL && !text_equal(flag, "none"));
}

/* Those of the states that are among the usual words, with commas between; at most `most`. */
static const char *states_like(const struct interview *interview, const char *usual, size_t most) {
    struct arena *arena = interview->call->arena;
    struct words words = text_split(arena, usual, " "), states = interview->states;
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

/* Whether the state column, if there is one, can hold each of these. */
static bool check_states(const struct interview *interview, const char *list, struct error *err) {
    struct arena *arena = interview->call->arena;
    const char *column = json_member_text(interview->answers, "state_column");
    struct words states = text_split(arena, list, ",");
    for (size_t i = 0; column != NULL && i < states.count; i++)
        if (!survey_try(interview->db, arena, interview->table, column, states.items[i], err))
            return false;
    return true;
}

static struct proposal propose(const struct interview *interview, const char *setting) {
    static const struct {
        const char *setting, *certain, *likely, *otherwise;
        size_t most;
    } usual[] = {
        {"paid", "paid true", "processing completed complete confirmed", "paid", 1},
        {"payable",
         "pending new unpaid created open awaiting_payment pending_payment waiting failed false",
         "", "pending", SIZE_MAX},
        {"refunded", "refunded", "", NULL, 1},
    };
    for (size_t i = 0; interview->survey.title == NULL && i < COUNT(usual); i++)
        if (text_equal(setting, usual[i].setting)) {
            const char *certain = states_like(interview, usual[i].certain, usual[i].most),
                       *likely = states_like(interview, usual[i].likely, usual[i].most);
            const char *value = certain ? certain : likely ? likely : usual[i].otherwise;
            bool fits = value == NULL || check_states(interview, value, &(struct error){0});
            return (struct proposal){setting, fits ? value : NULL, certain != NULL};
        }
    return survey_proposal(interview->survey, setting);
}

/* The flag's value, else the person's answer, else the proposal if that is certain. */
static bool answer(const struct interview *interview, const char *text, struct proposal proposal,
                   const char **value, struct error *err) {
    const struct invocation *call = interview->call;
    const char *flag = flag_of(call->arena, proposal.setting);
    if (command_flag(call, flag) == NULL && !interview_is_live(call) && proposal.value != NULL &&
        !proposal.is_certain)
        return FAIL(err, CAUSE_USAGE,
                    "%s: that would be a guess; confirm it with --%s %s, or give another",
                    text ? text : flag, flag, proposal.value);
    *value = interview_answer(call, flag, text, proposal.value);
    return true;
}

static bool learn_states(struct interview *interview, const char *column, struct error *err) {
    struct arena *arena = interview->call->arena;
    if (!survey_states(interview->db, arena, interview->table, column, &interview->states, err))
        return false;
    for (size_t i = 0; i < interview->states.count; i++) {
        fputs(i == 0 ? "Its states: " : ", ", stdout);
        table_print_text(stdout, interview->states.items[i]);
        fputs(i + 1 == interview->states.count ? "\n" : "", stdout);
    }
    return true;
}

/* What an answer tells about the questions that follow. */
static bool learn(struct interview *interview, const char *setting, const char *value,
                  struct error *err) {
    bool is_known = interview->survey.title != NULL;
    if (text_equal(setting, "state_column") && (!is_known || interview->survey.lacks_states))
        return learn_states(interview, value, err);
    return is_known || !text_equal(setting, "amount_column") ||
           survey_columns(interview->db, interview->call->arena, interview->table, value,
                          &interview->survey, err);
}

/* Finds a slip while it can still be mended. The rest shows once the whole mapping is tried. */
static bool check_answer(const struct interview *interview, const struct question *question,
                         const char *value, struct error *err) {
    struct settings_context context = {.arena = interview->call->arena};
    const char *setting = question->setting;
    bool ok = true;
    if (strstr(setting, "_column") != NULL)
        ok = setting_identifier(&context, value, &value, err) &&
             survey_try(interview->db, context.arena, interview->table, value, NULL, err);
    else if (text_equal(question->only_with, "state_column"))
        ok = check_states(interview, value, err);
    else if (text_equal(setting, "amount_unit"))
        ok = setting_minor_unit(&context, value, &(bool){0}, err);
    else if (text_equal(setting, "currency"))
        ok = currency_parse(value, (char[CURRENCY_SIZE]){0}) ||
             FAIL(err, CAUSE_USAGE, "takes a code such as EUR");
    if (!ok) {
        error_wrap(err, "--%s", flag_of(context.arena, setting));
        err->cause = CAUSE_USAGE;
    }
    return ok;
}

static void write_down(const struct interview *interview, const char *setting, const char *value) {
    struct json_object *row = json_add_row(interview->answers, "orders");
    json_add_text(row, "setting", setting);
    json_add_text(row, "value", value);
    json_add_text(interview->answers, setting, value);
}

static bool ask(struct interview *interview, const struct question *question, struct error *err) {
    struct proposal proposal = propose(interview, question->setting);
    const char *value, *text = question->text;
    if (question->unless != NULL && is_set(interview, question->unless))
        return true;
    if (question->only_with != NULL && !is_set(interview, question->only_with)) {
        text = NULL;
        proposal.value = interview->survey.title ? proposal.value : NULL;
    }
    if (interview->survey.title != NULL && !text_equal(question->setting, "currency") &&
        !(interview->survey.lacks_states && text_equal(question->only_with, "state_column")))
        text = NULL;
    if (!answer(interview, text, proposal, &value, err))
        return false;
    if (text_equal(value, "none") && !question->is_state)
        value = NULL;
    if (value == NULL)
        return text == NULL || !question->is_required ||
               FAIL(err, CAUSE_USAGE, "%s: nothing in %s tells; give it with --%s%s", text,
                    interview->table, flag_of(interview->call->arena, question->setting),
                    question->unless
                        ? ", or --state-column, or use the built-in table with --table none"
                        : "");
    if (!check_answer(interview, question, value, err) ||
        !learn(interview, question->setting, value, err))
        return false;
    write_down(interview, question->setting, value);
    return true;
}

static bool insist(struct interview *interview, const struct question *question,
                   struct error *err) {
    while (!ask(interview, question, err))
        if (!interview_again(interview->call, flag_of(interview->call->arena, question->setting),
                             err))
            return false;
    return true;
}

/* Leaves the table NULL for the built-in one. A known shop's recipe is only for its own table. */
static bool ask_table(struct interview *interview, struct error *err) {
    struct arena *arena = interview->call->arena;
    struct proposal proposal = survey_proposal(interview->survey, "table");
    const char *named, *proposed = "";
    interview->table = NULL;
    if (!answer(interview, "The table of your orders (none for a built-in one)", proposal, &named,
                err))
        return false;
    if (named == NULL || text_equal(named, "none"))
        return true;
    if ((interview->table = survey_table_name(interview->db, arena, named, err)) == NULL ||
        (proposal.value &&
         (proposed = survey_table_name(interview->db, arena, proposal.value, err)) == NULL))
        return false;
    if (*interview->table == '\0')
        return FAIL(err, CAUSE_USAGE, "there is no table %s", named);
    write_down(interview, "table", interview->table);
    return (interview->survey.title != NULL && text_equal(interview->table, proposed)) ||
           survey_columns(interview->db, arena, interview->table, NULL, &interview->survey, err);
}

/* What is left unchecked where no setting names it. */
static const struct gap {
    const char *what, *settings[2];
    const char *waiver; /* the flag that accepts it, with "none" */
    const char *looks, *flags;
} gaps[] = {
    {"amount",
     {"amount_column", "amount_sql"},
     "amount-column",
     "total",
     "--amount-column or --amount-sql"},
    {"currency",
     {"currency_column", "currency"},
     "currency",
     "currency",
     "--currency or --currency-column"},
};

/* A total or a currency is left unchecked only on the person's word. */
static bool accept_gap(const struct interview *interview, const struct gap *gap,
                       struct error *err) {
    const struct invocation *call = interview->call;
    bool is_checked = is_set(interview, gap->settings[0]) || is_set(interview, gap->settings[1]);
    json_add_boolean(interview->answers, arena_printf(call->arena, "checks_%s", gap->what),
                     is_checked);
    if (is_checked)
        return true;
    const char *question =
        arena_printf(call->arena, "Then any %s pays an order. Accept that", gap->what);
    if (!text_equal(command_flag(call, gap->waiver), "none") &&
        !text_equal(interview_answer(call, "", question, "no"), "yes"))
        return FAIL(err, CAUSE_USAGE,
                    "%s has no column that looks like a %s, and without one any %s pays an order; "
                    "give %s, or accept that with --%s none",
                    interview->table, gap->looks, gap->what, gap->flags, gap->waiver);
    const char *earlier = json_member_text(interview->answers, "unchecked");
    json_add_text(interview->answers, "unchecked",
                  earlier ? arena_printf(call->arena, "%s, %s", earlier, gap->what) : gap->what);
    return true;
}

/* A person who does not accept a gap is asked again for what closes it. */
static bool close_gap(struct interview *interview, const struct gap *gap, struct error *err) {
    while (!accept_gap(interview, gap, err)) {
        if (!interview_again(interview->call, gap->waiver, err))
            return false;
        for (const struct question *each = questions; each < questions + COUNT(questions); each++)
            if (text_after(each->setting, gap->what) != NULL &&
                json_member_text(interview->answers, each->setting) == NULL &&
                !insist(interview, each, err))
                return false;
    }
    return true;
}

bool orders_interview(const struct invocation *call, struct db *db, struct json_object *answers,
                      struct error *err) {
    struct interview interview = {.call = call, .db = db, .answers = answers};
    if (!survey_shop(db, call->arena, &interview.survey, err))
        return false;
    while (!ask_table(&interview, err))
        if (!interview_again(call, "table", err))
            return false;
    if (interview.table == NULL)
        return true;
    for (size_t i = 0; i < COUNT(questions); i++)
        if (!insist(&interview, &questions[i], err))
            return false;
    for (size_t i = 0; i < COUNT(gaps); i++)
        if (!close_gap(&interview, &gaps[i], err))
            return false;
    json_add_text(answers, "title", interview.survey.title);
    json_add_text(answers, "advice", interview.survey.advice);
    json_add_text(answers, "plugin_provider", interview.survey.provider);
    json_add_text(answers, "plugin_order_field", interview.survey.order_field);
    return true;
}

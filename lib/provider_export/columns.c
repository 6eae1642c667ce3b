#include "provider_export/columns.h"

const char *column_flag(enum export_field field) {
    static const char *const flags[EXPORT_FIELD_COUNT] = {
        [EXPORT_PAYMENT] = "id-column",        [EXPORT_STATUS] = "status-column",
        [EXPORT_AMOUNT] = "amount-column",     [EXPORT_CURRENCY] = "currency-column",
        [EXPORT_REFUNDED] = "refunded-column", [EXPORT_ORDER] = "order-column",
        [EXPORT_DATE] = "date-column"};
    return flags[field];
}

const char *columns_real_name(const struct columns *columns, const char *other) {
    char key[NAME_KEY_SIZE], known[NAME_KEY_SIZE];
    name_key(other, key);
    for (size_t i = 0; i < columns->layout.aliases.count; i++) {
        const struct export_alias *alias = &columns->layout.aliases.items[i];
        for (size_t k = 0; k < alias->others.count; k++)
            if (text_equal(name_key(alias->others.items[k], known), key))
                return alias->name;
    }
    return other;
}

/* Adds what `base` has and `layout` leaves open. */
static void inherit(struct arena *arena, struct export_layout *layout,
                    const struct export_layout *base) {
    layout->title = layout->title ? layout->title : base->title;
    layout->needs = layout->needs.count > 0 ? layout->needs : base->needs;
    layout->repeats = layout->repeats.count > 0 ? layout->repeats : base->repeats;
    layout->advice = layout->advice ? layout->advice : base->advice;
    layout->date_order = layout->date_order != DATES_OPEN ? layout->date_order : base->date_order;
    layout->is_partial |= base->is_partial;
    layout->has_own_payout_ids |= base->has_own_payout_ids;
    for (size_t i = 0; i < base->aliases.count; i++)
        *ARENA_PUSH(arena, layout->aliases) = base->aliases.items[i];
    for (size_t i = 0; i < base->rules.count; i++)
        *ARENA_PUSH(arena, layout->rules) = base->rules.items[i];
    for (int field = 0; field < EXPORT_FIELD_COUNT; field++)
        if (layout->fields[field].written == NULL)
            layout->fields[field] = base->fields[field];
}

static void inherit_plain(struct arena *arena, struct export_layout *layout,
                          const struct column_choice *choice) {
    struct export_layout plain = *choice->plain;
    const char *order = choice->provider->plain_order;
    if (order != NULL)
        columns_parse(arena, &order, &plain.fields[EXPORT_ORDER], &(struct error){0});
    inherit(arena, layout, &plain);
}

static struct export_layout flatten(struct arena *arena, const struct column_choice *choice,
                                    const char *name) {
    struct export_layout flat = {0};
    while (name != NULL) {
        const struct export_layout *layout = export_layout_find(choice->provider->exports, name);
        if (layout != NULL)
            inherit(arena, &flat, layout);
        if (text_equal(name, EXPORT_PLAIN))
            inherit_plain(arena, &flat, choice);
        name = layout ? layout->base : NULL;
    }
    return flat;
}

struct fitting {
    struct arena *arena;
    struct export_layout layout;
    struct words header, keys;
    const char *lacking, *doubled; /* the first column that is so */
};

static struct fitting fitting_of(struct arena *arena, struct words header) {
    struct fitting fit = {.arena = arena, .header = header};
    char key[NAME_KEY_SIZE];
    fit.keys =
        (struct words){arena_alloc(arena, header.count * sizeof *header.items), header.count};
    for (size_t i = 0; i < header.count; i++)
        fit.keys.items[i] = arena_text(arena, name_key(header.items[i], key));
    return fit;
}

/* The keys of these names, each followed by those of its aliases. */
static struct words with_aliases(const struct fitting *fit, struct words names) {
    struct words all = {0};
    for (size_t i = 0; i < names.count; i++) {
        *ARENA_PUSH(fit->arena, all) = names.items[i];
        for (size_t k = 0; k < fit->layout.aliases.count; k++) {
            const struct export_alias *alias = &fit->layout.aliases.items[k];
            for (size_t n = 0; text_equal(alias->name, names.items[i]) && n < alias->others.count;
                 n++)
                *ARENA_PUSH(fit->arena, all) = alias->others.items[n];
        }
    }
    return keys_of(fit->arena, all);
}

static int find_key(const struct fitting *fit, const char *key) {
    for (int place = 0; place < (int)fit->keys.count; place++)
        if (text_equal(fit->keys.items[place], key))
            return place;
    return -1;
}

static bool stands_again(const struct fitting *fit, int place) {
    if (keys_match(keys_of(fit->arena, fit->layout.repeats), fit->header.items[place]))
        return false;
    for (int other = place + 1; other < (int)fit->keys.count; other++)
        if (text_equal(fit->keys.items[other], fit->keys.items[place]))
            return true;
    return false;
}

/* Of a column's names, the first that the header has counts. */
static int find_column(const struct fitting *fit, const char *name) {
    struct words keys = with_aliases(fit, (struct words){&name, 1});
    int place = -1;
    for (size_t i = 0; place < 0 && i < keys.count; i++)
        place = find_key(fit, keys.items[i]);
    return place;
}

static struct expression place_value(struct fitting *fit, struct expression value) {
    struct expression placed = {.written = value.written};
    for (size_t i = 0; i < value.count; i++) {
        struct terms *terms = ARENA_PUSH(fit->arena, placed);
        for (size_t k = 0; k < value.items[i].count; k++) {
            struct term *term = ARENA_PUSH(fit->arena, *terms);
            *term = value.items[i].items[k];
            term->place = term->column ? find_column(fit, term->column) : -1;
            if (term->place >= 0 && stands_again(fit, term->place))
                fit->doubled = fit->header.items[term->place];
            if (term->place < 0 && fit->lacking == NULL && term->column != NULL &&
                words_contain(fit->layout.needs, term->column))
                fit->lacking = term->column;
        }
    }
    return placed;
}

bool columns_have(struct expression value) {
    for (size_t i = 0; i < value.count; i++)
        for (size_t k = 0; k < value.items[i].count; k++)
            if (value.items[i].items[k].column == NULL || value.items[i].items[k].place >= 0)
                return true;
    return false;
}

/* Of the layout's `header` lines whose columns the file all has, the length of the longest. */
static size_t likeness(const struct fitting *fit, const struct export_layout *layout) {
    size_t best = 0;
    for (size_t i = 0; i < layout->headers.count; i++) {
        struct words names = layout->headers.items[i];
        size_t found = 0;
        while (found < names.count && find_column(fit, names.items[found]) >= 0)
            found++;
        best = found == names.count && found > best ? found : best;
    }
    return best;
}

/* Puts in `fit` the layout that the header is most like, the last of equals, and returns it. If
 * none fits, puts the plain one and returns NULL. With --id-column, a layout with `refuse` is
 * passed over. */
static const struct export_layout *choose(struct fitting *fit, const struct column_choice *choice) {
    const struct export_layout *chosen = NULL;
    size_t best = 1;
    for (size_t i = 0; i < choice->provider->exports.count; i++) {
        const struct export_layout *layout = &choice->provider->exports.items[i];
        fit->layout = flatten(fit->arena, choice, layout->section->name);
        size_t found = likeness(fit, layout);
        if (found >= best && (layout->refusal == NULL || choice->named[EXPORT_PAYMENT] == NULL)) {
            best = found;
            chosen = layout;
        }
    }
    fit->layout = flatten(fit->arena, choice, chosen ? chosen->section->name : EXPORT_PLAIN);
    return chosen;
}

/* A flag names the very column, and none of its aliases. */
static struct expression place_field(struct fitting *fit, const struct column_choice *choice,
                                     enum export_field field) {
    const char *named = choice->named[field];
    if (named == NULL)
        return place_value(fit, fit->layout.fields[field]);
    if (text_equal(named, "none"))
        return (struct expression){.written = ""};
    struct fitting exact = {.arena = fit->arena, .header = fit->header, .keys = fit->keys};
    struct expression value = place_value(&exact, expression_of_column(fit->arena, named));
    fit->doubled = exact.doubled ? exact.doubled : fit->doubled;
    return value;
}

bool columns_recognise(const struct column_choice *choice, struct words row) {
    struct arena arena = {0};
    struct fitting fit = fitting_of(&arena, row);
    bool is_known = row.count > 1 && choose(&fit, choice) != NULL, has_id = false,
         has_other = false;
    for (int field = 0; row.count > 1 && field < EXPORT_FIELD_COUNT; field++)
        if (columns_have(place_field(&fit, choice, field)))
            *(field == EXPORT_PAYMENT ? &has_id : &has_other) = true;
    arena_free(&arena);
    return is_known || (has_id && has_other);
}

/* With --amount-column, uses the currency column that the layout pairs with that one, or else the
 * layout's last. */
static void pair_currency(const struct fitting *fit, struct expression *fields) {
    struct expression amounts = fit->layout.fields[EXPORT_AMOUNT],
                      *currencies = &fields[EXPORT_CURRENCY];
    if (fields[EXPORT_AMOUNT].count != 1 || amounts.count < 2 || amounts.count != currencies->count)
        return;
    size_t i = 0;
    while (i + 1 < amounts.count && (amounts.items[i].items->column == NULL ||
                                     find_column(fit, amounts.items[i].items->column) !=
                                         fields[EXPORT_AMOUNT].items->items->place))
        i++;
    *currencies = (struct expression){"", currencies->items + i, 1};
}

static void place_rule(struct fitting *fit, const struct expression *defaults,
                       struct row_rule *rule) {
    struct conditions written = rule->conditions;
    rule->types = with_aliases(fit, rule->types);
    rule->statuses = with_aliases(fit, rule->statuses);
    rule->conditions = (struct conditions){0};
    for (size_t i = 0; i < written.count; i++)
        *ARENA_PUSH(fit->arena, rule->conditions) =
            (struct condition){.columns = place_value(fit, written.items[i].columns),
                               .comparison = written.items[i].comparison,
                               .values = with_aliases(fit, written.items[i].values)};
    for (int field = 0; field < EXPORT_FIELD_COUNT; field++)
        rule->fields[field] =
            rule->fields[field].written ? place_value(fit, rule->fields[field]) : defaults[field];
    struct expression payment = rule->fields[EXPORT_PAYMENT];
    if (payment.count > 0 && columns_have((struct expression){"", payment.items, 1}))
        rule->fields[EXPORT_FOUND_BY] = (struct expression){0};
}

bool columns_place(struct arena *arena, const struct column_choice *choice, struct words header,
                   struct columns *columns, struct error *err) {
    struct fitting fit = fitting_of(arena, header);
    const struct export_layout *chosen = choose(&fit, choice);
    const char *title = fit.layout.title ? fit.layout.title : "one of the provider's exports";
    if (chosen != NULL && chosen->refusal != NULL)
        return FAIL(err, CAUSE_INPUT, "this is %s, which cannot be matched to the webhooks: %s",
                    title, chosen->refusal);

    *columns = (struct columns){.layout = fit.layout, .is_plain = chosen == NULL};
    struct export_layout *layout = &columns->layout;
    for (size_t i = 0; i < header.count; i++)
        *ARENA_PUSH(arena, columns->header) = arena_text(arena, header.items[i]);
    for (int field = 0; field < EXPORT_FIELD_COUNT; field++) {
        layout->fields[field] = place_field(&fit, choice, field);
        if (choice->named[field] != NULL && layout->fields[field].count > 0 &&
            !columns_have(layout->fields[field]))
            return FAIL(err, CAUSE_INPUT, "there is no column \"%s\", which --%s names",
                        choice->named[field], column_flag(field));
    }
    pair_currency(&fit, layout->fields);
    if (fit.lacking != NULL)
        return FAIL(err, CAUSE_INPUT,
                    "this is %s, but without the column \"%s\" it cannot be matched to the "
                    "webhooks; download it again with that column",
                    title, fit.lacking);
    for (size_t i = 0; i < layout->rules.count; i++)
        place_rule(&fit, layout->fields, &layout->rules.items[i]);
    columns->paid.fact = ROW_PAID;
    place_rule(&fit, layout->fields, &columns->paid);

    const struct export_layout *plain = export_layout_find(choice->provider->exports, EXPORT_PLAIN);
    columns->own_ids = plain ? plain->payment_ids : (struct words){0};
    if (plain != NULL && (chosen == NULL || choice->named[EXPORT_PAYMENT] != NULL)) {
        layout->payment_ids = plain->payment_ids;
        layout->advice = plain->advice;
    }
    if ((chosen != NULL || plain != NULL) && choice->named[EXPORT_ORDER] == NULL)
        layout->provider_orders = (chosen ? chosen : plain)->provider_orders;
    return fit.doubled == NULL ||
           FAIL(err, CAUSE_INPUT, "two columns are named \"%s\"; rename one", fit.doubled);
}

#include "rules/export_layout.h"

#include "base/embedded.h"
#include "base/sections.h"

#include <string.h>

extern const struct embedded_file common_layouts[];

const char *const export_field_names[EXPORT_FIELD_COUNT] = {
    [EXPORT_TYPE] = "type",
    [EXPORT_STATUS] = "status",
    [EXPORT_PAYMENT] = "payment",
    [EXPORT_ID] = "id",
    [EXPORT_KEY] = "key",
    [EXPORT_ORDER] = "order",
    [EXPORT_CURRENCY] = "currency",
    [EXPORT_BALANCE_CURRENCY] = "balance_currency",
    [EXPORT_PAYOUT] = "payout",
    [EXPORT_PAYOUT_DATE] = "payout_date",
    [EXPORT_DATE] = "date",
    [EXPORT_TIME] = "time",
    [EXPORT_ZONE] = "zone",
    [EXPORT_MODE] = "mode",
    [EXPORT_AMOUNT] = "amount",
    [EXPORT_REFUNDED] = "refunded",
    [EXPORT_BALANCE] = "balance",
    [EXPORT_FEE] = "fee",
    [EXPORT_SITE] = "site",
    [EXPORT_FOUND_BY] = "found_by",
    [EXPORT_REFUNDED_DATE] = "refunded_date",
};

const struct row_kind row_kinds[ROW_FACT_COUNT] = {
    [ROW_REFUND] = {"refund", FACT_REFUND, BALANCE_REFUND},
    [ROW_REFUND_FAILED] = {"refund_failed", FACT_REFUND_FAILED, BALANCE_REFUND_FAILED},
    [ROW_CHARGEBACK] = {"chargeback", FACT_CHARGEBACK, BALANCE_CHARGEBACK},
    [ROW_CHARGEBACK_REVERSED] = {"chargeback_reversed", FACT_CHARGEBACK_REVERSED,
                                 BALANCE_CHARGEBACK_REVERSED},
    [ROW_NOT_COLLECTED] = {"not_collected", FACT_COUNT, BALANCE_REFUND},
    [ROW_PAID] = {"paid", FACT_PAID, BALANCE_PAYMENT},
    [ROW_CAPTURED] = {"captured", FACT_CAPTURED, BALANCE_PAYMENT},
    [ROW_MENTIONED] = {"mentioned", FACT_COUNT, BALANCE_KIND_COUNT},
    [ROW_FEE] = {"fee", FACT_COUNT, BALANCE_FEE},
    [ROW_OTHER] = {"other", FACT_COUNT, BALANCE_OTHER},
    [ROW_PAYOUT] = {"payout", FACT_COUNT, BALANCE_PAYOUT},
    [ROW_PAYOUT_FAILED] = {"payout_failed", FACT_COUNT, BALANCE_PAYOUT_FAILED},
    [ROW_REFUNDED] = {"refunded", FACT_PAID, BALANCE_PAYMENT},
    [ROW_PARTLY_REFUNDED] = {"partly_refunded", FACT_PAID, BALANCE_PAYMENT},
    [ROW_NONE] = {"none", FACT_COUNT, BALANCE_KIND_COUNT},
};

static bool read_header(const struct settings_context *context, const char *value, void *target,
                        struct error *err) {
    struct export_layout *layout = target;
    return setting_words(context, value, ARENA_PUSH(context->arena, layout->headers), err);
}

static bool read_alias(const struct settings_context *context, const char *value, void *target,
                       struct error *err) {
    struct export_layout *layout = target;
    const char *colon = strchr(value, ':');
    if (colon == NULL || colon == value || colon[1] == '\0')
        return FAIL(err, CAUSE_CONFIG, "takes a name, a colon, and what else it may be called");
    struct export_alias *alias = ARENA_PUSH(context->arena, layout->aliases);
    alias->name = text_trimmed(context->arena, (struct span){value, (size_t)(colon - value)});
    return setting_words(context, colon + 1, &alias->others, err);
}

static bool read_date_order(const struct settings_context *context, const char *value, void *target,
                            struct error *err) {
    (void)context;
    static const char *const names[] = {"dmy", "mdy"};
    size_t index;
    if (!settings_choose(value, names, COUNT(names), &index, err))
        return false;
    *(enum date_order *)target = index == 0 ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    return true;
}

static bool read_fact(const struct settings_context *context, const char *value, void *target,
                      struct error *err) {
    (void)context;
    struct row_rule *rule = target;
    const char *rest = text_after(value, "dispute,");
    const char *names[ROW_FACT_COUNT];
    size_t index;
    for (index = 0; index < ROW_FACT_COUNT; index++)
        names[index] = row_kinds[index].name;
    if (!settings_choose(rest ? rest + strspn(rest, " \t") : value, names, ROW_FACT_COUNT, &index,
                         err))
        return false;
    rule->fact = (enum row_fact)index;
    rule->is_dispute = rest != NULL;
    return rest == NULL || rule->fact == ROW_CHARGEBACK || rule->fact == ROW_CHARGEBACK_REVERSED ||
           FAIL(err, CAUSE_CONFIG, "dispute goes only with chargeback or chargeback_reversed");
}

#define AT(member) offsetof(struct export_layout, member)
static const struct setting layout_settings[] = {
    {"title", setting_text, AT(title), "Acme's payments report", SETTING_FREE_TEXT},
    {"extends", setting_text, AT(base), EXPORT_PLAIN, 0},
    {"header", read_header, 0, "Payment Ref, Gross", SETTING_REPEATS},
    {"alias", read_alias, 0, "Gross: Brutto, Lordo", SETTING_REPEATS},
    {"needs", setting_words, AT(needs), "Payment Ref", 0},
    {"repeats", setting_words, AT(repeats), "State", 0},
    {"refuse", setting_text, AT(refusal), "download the payments report", SETTING_FREE_TEXT},
    {"dates", read_date_order, AT(date_order), "dmy", 0},
    {"partial", setting_flag, AT(is_partial), "yes", 0},
    {"own_payout_ids", setting_flag, AT(has_own_payout_ids), "yes", 0},
    {"payment_ids", setting_words, AT(payment_ids), "pay_*", SETTING_MAY_BE_EMPTY},
    {"provider_orders", setting_words, AT(provider_orders), "ord_*", SETTING_MAY_BE_EMPTY},
    {"advice", setting_text, AT(advice), "add the column Payment Ref", SETTING_FREE_TEXT},
};
#undef AT
#define AT(member) offsetof(struct row_rule, member)
static const struct setting row_settings[] = {
    {"type", setting_words, AT(types), "Refund", 0},
    {"status", setting_words, AT(statuses), "Completed", 0},
    {"when", row_conditions_read, AT(conditions), "{Gross} < 0", SETTING_REPEATS},
    {"fact", read_fact, 0, "paid", SETTING_REQUIRED},
    {"note", setting_text, AT(note), "record its parts", SETTING_FREE_TEXT},
};

/* Applies a section that takes its `own` settings, and the fields from `first` on. */
static bool apply(const struct settings_context *context, const struct ini_section *section,
                  const struct setting *own, size_t count, enum export_field first,
                  size_t fields_offset, void *target, struct error *err) {
    struct setting table[COUNT(layout_settings) + EXPORT_FIELD_COUNT + 1] = {0};
    memcpy(table, own, count * sizeof *own);
    for (size_t field = first; field < EXPORT_FIELD_COUNT; field++)
        table[count++] =
            (struct setting){export_field_names[field],
                             field >= EXPORT_AMOUNT ? column_sum_read : column_expression_read,
                             fields_offset + field * sizeof(struct expression), "{Column}",
                             SETTING_KEEPS_QUOTES | SETTING_MAY_BE_EMPTY};
    return settings_apply(context, section, table, target, err);
}

struct export_layout *export_layout_find(struct export_layouts layouts, const char *name) {
    size_t place = SECTIONS_FIND(layouts, name);
    return place < layouts.count ? &layouts.items[place] : NULL;
}

static bool read_layout(const struct settings_context *context, const struct ini_section *section,
                        struct export_layouts *layouts, struct error *err) {
    struct export_layout *layout =
        SECTIONS_CLAIM(context->arena, *layouts, section, AFTER_INHERITED);
    layout->section = section;
    if (!apply(context, section, layout_settings, COUNT(layout_settings), EXPORT_TYPE,
               offsetof(struct export_layout, fields), layout, err))
        return false;
    if (text_equal(section->name, EXPORT_PLAIN))
        return (layout->base == NULL && layout->headers.count == 0) ||
               INI_FAIL(err, section, NULL, "takes neither extends nor header; remove that");
    const struct export_layout *base = export_layout_find(*layouts, layout->base);
    if (layout->base != NULL && !text_equal(layout->base, EXPORT_PLAIN) &&
        (base == NULL || base >= layout))
        return INI_FAIL(err, section, "extends", "must name plain, or a layout above this one");
    return layout->headers.count > 0 ||
           INI_FAIL(err, section, "header",
                    "is missing; add the columns that tell this export from others");
}

static bool read_row(const struct settings_context *context, const struct ini_section *section,
                     struct export_layouts *layouts, struct error *err) {
    struct export_layout *layout = export_layout_find(
        *layouts, arena_copy(context->arena, section->name, strcspn(section->name, ".")));
    if (layout == NULL)
        return INI_FAIL(err, section, NULL,
                        "must be named for an [export] above it, as in [row payments.refund]");
    struct row_rule rule = {.section = section};
    if (!apply(context, section, row_settings, COUNT(row_settings), EXPORT_PAYMENT,
               offsetof(struct row_rule, fields), &rule, err))
        return false;
    struct row_rule *claimed =
        SECTIONS_CLAIM(context->arena, layout->rules, section, BEFORE_INHERITED);
    rule.section = claimed->section; /* so that it counts as inherited, if it replaces such a one */
    *claimed = rule;
    return true;
}

bool export_layouts_take(const struct ini_section *section) {
    return section->name != NULL &&
           (text_equal(section->kind, "export") || text_equal(section->kind, "row"));
}

bool export_layouts_read(const struct settings_context *context, const struct ini_section *section,
                         struct export_layouts *layouts, struct error *err) {
    return text_equal(section->kind, "row") ? read_row(context, section, layouts, err)
                                            : read_layout(context, section, layouts, err);
}

const struct export_layout *export_layout_plain(struct arena *arena, struct error *err) {
    const struct embedded_file *text = common_layouts;
    struct export_layouts layouts = {0};
    struct ini_file file;
    bool ok = ini_file_parse(arena, text->name, (struct span){text->text, text->size}, &file, err);
    for (size_t i = 0; ok && i < file.count; i++)
        ok = export_layouts_read(&(struct settings_context){.arena = arena}, &file.items[i],
                                 &layouts, err);
    return ok ? layouts.items : NULL;
}

#include "console/chart.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <stdio.h>
#include <stdlib.h>

enum { SLOT_WIDTH = 10, HEIGHT = 1000, THINNEST = 6, FEWEST_MONTHS = 12 };

/* The next of 2, 4, 10, 20, 40, 100 and so on, whose halves are round too. */
static int64_t round_up(int64_t value) {
    for (int64_t decade = 1;; decade *= 10)
        for (int64_t step = 2; step <= 10; step += step == 2 ? 2 : 6)
            if (step * decade >= value)
                return step * decade;
}

static void add_to_legend(struct json_object *data, struct json_object *row) {
    const char *decision = json_member_text(row, "decision");
    struct json_object *entry;
    size_t i = 0;
    while ((entry = json_row(data, "legend", i++)) != NULL &&
           !text_equal(json_member_text(entry, "decision"), decision))
        continue;
    entry = entry ? entry : json_add_row(data, "legend");
    json_add_text(entry, "decision", decision);
    json_add_text(entry, "meaning", json_member_text(row, "meaning"));
    json_add_integer(entry, "deliveries",
                     json_member_integer(entry, "deliveries") +
                         json_member_integer(row, "deliveries"));
}

void chart_lay_out(struct json_object *data) {
    struct json_object *row;
    int64_t peak = 0, stack = 0, slot = -1;
    for (size_t i = 0; (row = json_row(data, "hours", i)) != NULL; i++) {
        stack = (json_member_integer(row, "slot") == slot ? stack : 0) +
                json_member_integer(row, "deliveries");
        slot = json_member_integer(row, "slot");
        peak = stack > peak ? stack : peak;
        json_add_integer(row, "stack", stack);
        add_to_legend(data, row);
    }
    peak = round_up(peak);
    json_add_integer(data, "peak", peak);
    json_add_integer(data, "half_peak", peak / 2);
    for (size_t i = 0; (row = json_row(data, "hours", i)) != NULL; i++) {
        int64_t top = json_member_integer(row, "stack"),
                bottom = top - json_member_integer(row, "deliveries");
        int64_t height = top * HEIGHT / peak - bottom * HEIGHT / peak;
        height =
            height > THINNEST ? height : THINNEST; /* one failure among thousands stays visible */
        json_add_integer(row, "x", json_member_integer(row, "slot") * SLOT_WIDTH + 1);
        json_add_integer(row, "y", HEIGHT - bottom * HEIGHT / peak - height);
        json_add_integer(row, "height", height);
    }
}

/* The columns that are drawn. Floats serve only the geometry; each figure shown is SQL's text. */
static const char *const series[] = {"payments",    "credits", "refunds",
                                     "chargebacks", "fees",    "debits"};

static double value_of(struct json_object *span, const char *column) {
    return strtod(json_member_text(span, column), NULL);
}

/* The next of 1, 1.5, 2, 3 and so on times a power of ten; 0 for 0. */
static double round_up_money(double value) {
    static const double steps[] = {1, 1.5, 2, 3, 4, 5, 6, 8, 10};
    double decade = 1;
    if (value <= 0)
        return 0;
    while (decade > value)
        decade /= 10;
    while (decade * 10 < value)
        decade *= 10;
    size_t step = 0;
    while (step + 1 < COUNT(steps) && steps[step] * decade < value)
        step++;
    return steps[step] * decade;
}

/* The highest stack of the values that have this sign. */
static double tallest(struct json_object *totals, int sign) {
    struct json_object *span;
    double peak = 0;
    for (size_t i = 0; (span = json_row(totals, "spans", i)) != NULL; i++) {
        double stack = 0;
        for (size_t j = 0; j < COUNT(series); j++)
            stack += sign * value_of(span, series[j]) > 0 ? sign * value_of(span, series[j]) : 0;
        peak = stack > peak ? stack : peak;
    }
    return round_up_money(peak);
}

/* The number of a span's day or month, counted from any one. */
static int64_t ordinal(struct json_object *span, struct chart_days days) {
    const char *day = json_member_text(span, "span");
    int64_t unix_s = 0;
    timestamp_parse(day, &unix_s);
    return days.count > 0 ? unix_s / DAY_S
                          : 12 * strtol(day, NULL, 10) + strtol(day + 5, NULL, 10) - 1;
}

static void add_slot_name(struct json_object *object, const char *key, int64_t number,
                          struct chart_days days) {
    char name[TIMESTAMP_SIZE];
    if (days.count > 0)
        timestamp_format(number * DAY_S, name)[sizeof "2026-01-31" - 1] = '\0';
    else
        snprintf(name, sizeof name, "%04d-%02d", (int)(number / 12), (int)(number % 12) + 1);
    json_add_text(object, key, name);
}

static void add_scale_value(struct json_object *totals, const char *key, double value) {
    char text[32];
    snprintf(text, sizeof text, "%.12g", value);
    json_add_text(totals, key, text);
}

struct money_plot {
    struct chart_days days;
    int64_t first, zero; /* the first slot's ordinal, and the y of the axis */
    double scale;        /* from money to y */
};

/* What is positive is stacked up from the axis, and the rest down. */
static void add_bars(struct json_object *totals, struct json_object *span, struct money_plot plot) {
    int64_t above = plot.zero, below = plot.zero, number = ordinal(span, plot.days);
    for (size_t i = 0; i < COUNT(series); i++) {
        double value = value_of(span, series[i]);
        if (value == 0)
            continue;
        int64_t height = (int64_t)((value > 0 ? value : -value) * plot.scale);
        height = height > THINNEST ? height : THINNEST;
        struct json_object *bar = json_add_row(totals, "bars");
        json_add_text(bar, "series", series[i]);
        json_add_text(bar, "value", json_member_text(span, series[i]));
        add_slot_name(bar, "slot", number, plot.days);
        json_add_integer(bar, "x", (number - plot.first) * SLOT_WIDTH + 1);
        json_add_integer(bar, "y", value > 0 ? above - height : below);
        json_add_integer(bar, "height", height);
        above -= value > 0 ? height : 0;
        below += value < 0 ? height : 0;
    }
}

void chart_lay_out_money(struct json_object *totals, struct chart_days days) {
    double top = tallest(totals, 1), bottom = tallest(totals, -1);
    if (top + bottom == 0)
        return;
    struct money_plot plot = {days, days.first_s / DAY_S, (int64_t)(HEIGHT * top / (top + bottom)),
                              HEIGHT / (top + bottom)};
    struct json_object *span = json_row(totals, "spans", 0);
    int64_t slots = days.count > 0 ? days.count : FEWEST_MONTHS;
    if (days.count == 0)
        plot.first = ordinal(span, days);
    for (size_t i = 0; (span = json_row(totals, "spans", i)) != NULL; i++) {
        add_bars(totals, span, plot);
        int64_t used = ordinal(span, days) - plot.first + 1;
        slots = used > slots ? used : slots;
    }
    json_add_integer(totals, "width", slots * SLOT_WIDTH);
    json_add_integer(totals, "zero", plot.zero);
    add_scale_value(totals, "top", top);
    add_scale_value(totals, "bottom", 0 - bottom);
    add_slot_name(totals, "first", plot.first, days);
    add_slot_name(totals, "last", plot.first + slots - 1, days);
}

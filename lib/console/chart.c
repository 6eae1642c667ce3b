#include "console/chart.h"

#include "base/text.h"

enum { SLOT_WIDTH = 10, HEIGHT = 1000, THINNEST = 6 };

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

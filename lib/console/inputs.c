#include "console/inputs.h"

#include "actions/record.h"
#include "console/slip.h"
#include "console/upload.h"
#include "report/typed.h"

enum { FIELD_BYTES = 1000 };

static const char *clean(struct visit *visit, const struct input *input) {
    if (input->type == INPUT_GIVEN)
        return text_as_utf8(&visit->arena, visit_bytes(visit, input->name));
    const char *line = typed_line(&visit->arena, visit_bytes(visit, input->name));
    return input->type == INPUT_TEXT ? line : typed_plain(&visit->arena, line);
}

static bool read_input(struct visit *visit, const struct input *input, struct json_object *shown,
                       struct error *err) {
    const char *value = clean(visit, input);
    json_add_text(visit->fields, input->name, value);
    if (*value == '\0')
        return input->need != INPUT_REQUIRED ||
               FAIL(err, CAUSE_INPUT, "--%s: %s", input->name,
                    input->type == INPUT_GIVEN ? "this link is damaged" : "fill this in");
    if (strlen(value) > FIELD_BYTES)
        return FAIL(err, CAUSE_INPUT, "--%s: this takes up to %d bytes", input->name, FIELD_BYTES);
    struct json_object *kept = json_add_row(shown, "kept");
    json_add_text(kept, "name", input->name);
    json_add_text(kept, "value", value);
    return input->type != INPUT_DAY || visit_day(visit, input->name, &(int64_t){0}, err);
}

bool inputs_read(struct visit *visit, const struct form *form, struct json_object *shown,
                 struct error *err) {
    for (const struct input *input = form->inputs; input->name != NULL; input++)
        if (input->type != INPUT_FILE && !read_input(visit, input, shown, err))
            return false;
    return true;
}

/* Returns whether it is the one that the row has as its value. */
static bool add_choice(struct json_object *row, const char *choice, const char *words) {
    bool is_chosen = text_equal(choice, json_member_text(row, "value"));
    struct json_object *option = json_add_row(row, "choices");
    json_add_text(option, "choice", choice);
    json_add_text(option, "words", words ? words : choice);
    json_add_boolean(option, "chosen", is_chosen);
    return is_chosen;
}

static void add_facts(struct json_object *row) {
    static const char *const words[RECORDABLE_FACTS] = {
        "A payment came in",      "A refund went out",          "A bank took money back",
        "A chargeback came back", "A prepaid account's credit", "A prepaid account's debit"};
    for (size_t i = 0; i < RECORDABLE_FACTS; i++)
        add_choice(row, fact_kinds[recordable_facts[i]].name, words[i]);
}

/* A payment's source may be one that is no longer configured. */
static void add_sources(struct visit *visit, const struct input *input, struct json_object *row) {
    const char *value = json_member_text(row, "value");
    bool is_offered = input->type == INPUT_SOURCE && add_choice(row, "manual", "No provider");
    for (size_t i = 0; i < visit->config->sources.count; i++)
        is_offered |= add_choice(row, visit->config->sources.items[i].name, NULL);
    if (!is_offered && *value != '\0')
        add_choice(row, value, NULL);
}

static void offer_input(struct visit *visit, const struct input *input, struct json_object *row) {
    static const char *const controls[] = {
        [INPUT_GIVEN] = "is_given", [INPUT_TEXT] = "is_text",       [INPUT_CODE] = "is_text",
        [INPUT_DAY] = "is_day",     [INPUT_CHECK] = "is_check",     [INPUT_FILE] = "is_file",
        [INPUT_FACT] = "is_choice", [INPUT_PROVIDER] = "is_choice", [INPUT_SOURCE] = "is_choice"};
    json_add_boolean(row, controls[input->type], true);
    json_add_text(row, "name", input->name);
    json_add_text(row, "label", input->label);
    json_add_text(row, "hint", input->hint);
    json_add_boolean(row, "required", input->need == INPUT_REQUIRED);
    if (input->type == INPUT_FILE)
        upload_carry(visit);
    else
        json_add_text(row, "value", clean(visit, input));
    if (input->type == INPUT_FACT)
        add_facts(row);
    else if (input->type == INPUT_SOURCE || input->type == INPUT_PROVIDER)
        add_sources(visit, input, row);
}

void inputs_offer(struct visit *visit, const struct form *form, const struct error *slip) {
    struct json_object *data = visit->data;
    struct slip said = slip ? slip_of(&visit->arena, form, slip) : (struct slip){0};
    bool is_at_input = said.input != NULL && said.input->type != INPUT_GIVEN;
    json_add_text(data, "action", form->name);
    json_add_boolean(data, arena_printf(&visit->arena, "on_%s", form->name), true);
    json_add_text(data, "title", form->title);
    json_add_text(data, "purpose", form->purpose);
    json_add_text(data, "slip", is_at_input ? NULL : said.message);
    json_add_boolean(data, "uploads", forms_input(form, "file") != NULL);
    for (const struct input *input = form->inputs; input->name != NULL; input++) {
        bool is_rare = input->need == INPUT_RARE;
        struct json_object *row = json_add_row(data, is_rare ? "rare_inputs" : "inputs");
        offer_input(visit, input, row);
        json_add_text(row, "fault", is_at_input && input == said.input ? said.message : NULL);
        if (is_rare && (input == said.input || *json_member_text(row, "value") != '\0'))
            json_add_boolean(data, "unfolded", true);
    }
}

#include "http/route_input.h"

#include "base/json.h"
#include "document/form.h"
#include "http/problem.h"
#include "money/amount.h"

#include <string.h>

const char *route_parameter(const struct route_call *call, const char *name) {
    const char *value = form_value(call->arena, span_of(call->query ? call->query : ""), name);
    value = text_trimmed(call->arena, span_of(value ? value : ""));
    return *value != '\0' ? value : NULL;
}

bool route_read(const struct route_call *call, enum cause cause, route_reader *read, void *target,
                struct error *err) {
    struct json_object *object = document_parse_json(call->body, err);
    bool ok = json_object_is_type(object, json_type_object)
                  ? read((struct route_body){call->arena, object, cause}, target, err)
                  : FAIL(err, cause, "The body must be one JSON object.");
    json_object_put(object);
    return ok;
}

const char *route_member(struct route_body body, const char *name) {
    struct json_object *value = json_object_object_get(body.object, name);
    if (value == NULL || json_object_is_type(value, json_type_boolean) ||
        !value_is_scalar(value, &(struct error){0}))
        return NULL;
    struct span text = value_text(value);
    return text.size > 0 && text_is_utf8(text) ? span_copy(body.arena, text).data : NULL;
}

bool route_read_id(struct route_body body, const char *name, const char **id, struct error *err) {
    *id = route_member(body, name);
    return (*id != NULL && strlen(*id) <= ID_BYTES) ||
           FAIL(err, body.cause, "The %s must be text of 1 to %d bytes.", name, ID_BYTES);
}

bool route_read_money(struct route_body body, const char **amount, const char **currency,
                      struct error *err) {
    const char *number = route_member(body, "amount"), *name = route_member(body, "currency");
    struct amount exact;
    if (number == NULL || !amount_parse(number, 0, &exact, err))
        return FAIL(err, body.cause,
                    "The amount must be a decimal in major units, without a sign, such as 19.99.");
    *amount = amount_format(&exact, arena_alloc(body.arena, AMOUNT_TEXT_SIZE));
    char *code = arena_alloc(body.arena, CURRENCY_SIZE);
    *currency = code;
    return (name != NULL && currency_parse(name, code)) ||
           FAIL(err, body.cause, "The currency must be a code such as EUR.");
}

const char *route_answer(const struct route_call *call, const char *sql, struct db_args args,
                         enum cause otherwise, struct error *err) {
    struct rows *rows = db_call(call->site->db, sql, args, err);
    const char *answer = rows ? rows_at(rows, 0, 0) : NULL;
    if (rows != NULL && answer == NULL)
        error_set(err, otherwise, "%s", problem_of(otherwise)->detail);
    answer = answer ? arena_text(call->arena, answer) : NULL;
    rows_free(rows);
    return answer;
}

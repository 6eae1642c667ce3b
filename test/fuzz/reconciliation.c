/* A provider's export, in any of the built-in layouts. Whatever is read is fit for the database. */
#include "fuzz.h"
#include "provider_export/export_list.h"
#include "provider_export/sheet.h"

static bool an_hour_ahead(void *user, const char *zone, int64_t local_s, int64_t *offset_s,
                          struct error *err) {
    (void)user, (void)local_s, (void)err;
    assert(text_is_utf8(span_of(zone)));
    *offset_s = 3600;
    return true;
}

/* Every other row that is sought is found, under its own id. */
static bool find_some(void *user, struct arena *arena, struct export_list *list,
                      struct error *err) {
    (void)user, (void)arena, (void)err;
    for (size_t i = 0; i < list->count; i += 2)
        list->items[i].is_sought = false;
    return true;
}

static void check_row(const struct export_list *list, const struct export_row *row) {
    const char *ids[] = {row->payment, row->id, row->reference, row->payout},
               *amounts[] = {row->amount, row->refunded, row->balance, row->fee};
    for (size_t i = 0; i < COUNT(ids); i++) {
        bool may_have_sign = i >= 2 && amounts[i] != NULL && *amounts[i] == '-';
        assert(ids[i] == NULL || (*ids[i] != '\0' && text_is_utf8(span_of(ids[i]))));
        assert(amounts[i] == NULL || amount_parse(amounts[i] + may_have_sign, 0,
                                                  &(struct amount){0}, &(struct error){0}));
    }
    assert(row->fact < ROW_REFUNDED);
    assert(row->payment != NULL ? export_list_has(list, row->payment) : row->fact > ROW_MENTIONED);
    assert(row->fact == ROW_PAID || row->fact == ROW_MENTIONED || row->id != NULL);
    assert(row->fact == ROW_PAID || row->fact >= ROW_MENTIONED || row->amount != NULL);
    assert(row->amount == NULL || row->currency != NULL || list->lacks_currency);
}

static void fuzz(struct arena *arena, struct span input) {
    static struct arena lasting;
    static struct {
        struct source *items;
        size_t count;
    } sources;
    struct error err;
    bool is_first = sources.count == 0;
    for (const struct embedded_file *file = builtin_providers; is_first && file->name; file++) {
        struct source source = {0};
        provider_parse_builtin(&lasting, file, &source.provider, &err);
        if (source.provider.exports.count > 0 || text_equal(file->name, "qvard"))
            *ARENA_PUSH(&lasting, sources) = source;
    }
    bool is_text = sheet_decode(&input, NULL, NULL, &err);
    for (size_t i = 0; is_text && i < sources.count; i++) {
        struct export_list list;
        struct export_options options = {
            .source = &sources.items[i], .zone_offset = an_hour_ahead, .find_payments = find_some};
        if (export_list_read(arena, input, options, &list, &err))
            for (size_t k = 0; k < list.count; k++)
                check_row(&list, &list.items[k]);
        export_list_free(&list);
    }
}

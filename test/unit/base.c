#include "base/encoding.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "store/schema.h"
#include "unit.h"

static int64_t time_of(const char *text) {
    int64_t unix_s = -1;
    timestamp_parse(text, &unix_s);
    return unix_s;
}

TEST(every_spelling_of_a_time_agrees) {
    static const char *const spellings[] = {"1790000000",
                                            "1790000000999",
                                            "2026-09-21T14:13:20Z",
                                            "2026-09-21 14:13:20",
                                            "2026-09-21T16:13:20.123456+02:00",
                                            "2026-09-21T09:43:20-0430"};
    for (size_t i = 0; i < COUNT(spellings); i++)
        assert_int_equal(time_of(spellings[i]), 1790000000);
    char text[TIMESTAMP_SIZE];
    assert_string_equal(timestamp_format(time_of("2024-02-29"), text), "2024-02-29T00:00:00Z");
}

TEST(impossible_times_are_refused) {
    static const char *const wrong[] = {
        "",         "2026-02-29",    "2026-00-10",       "2026-01-00",
        "2026-1-1", "1790000000x",   "2026-01-01T24:00", "1969-12-31",
        "-5",       "99999999999999"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_int_equal(time_of(wrong[i]), -1);
}

TEST(durations_need_a_unit) {
    int64_t seconds;
    assert_true(duration_parse("14m", &seconds) && seconds == 840);
    assert_true(duration_parse("2 Days", &seconds) && seconds == 172800);
    assert_false(duration_parse("72", &seconds));
    assert_false(duration_parse("5ms", &seconds));
    assert_false(duration_parse("999999999999999999d", &seconds));
}

TEST(only_what_postgresql_takes_is_text) {
    assert_true(text_is_utf8(span_of("")));
    assert_true(text_is_utf8(span_of("sipari\xc5\x9f \xf0\x9f\x98\x80")));
    assert_false(text_is_utf8((struct span){"a\0b", 3}));
    assert_false(text_is_utf8(span_of("\xc0\xaf")));         /* overlong */
    assert_false(text_is_utf8(span_of("\xed\xa0\x80")));     /* a surrogate */
    assert_false(text_is_utf8(span_of("\xf4\x90\x80\x80"))); /* past U+10FFFF */
    assert_false(text_is_utf8(span_of("\xe2\x82")));
}

TEST(encodings_round_trip_any_bytes) {
    struct arena arena = {0};
    for (size_t size = 1; size <= 5; size++) {
        struct span bytes = {"\0\xff\xfb\0\0", size}, back = {0};
        assert_true(base64_decode(&arena, base64_encode(&arena, bytes), &back));
        assert_int_equal(back.size, size);
        assert_memory_equal(back.data, bytes.data, size);
        assert_true(hex_decode(&arena, hex_encode(&arena, bytes), &back));
        assert_int_equal(back.size, size);
        assert_memory_equal(back.data, bytes.data, size);
    }
    static const char *const neither[] = {"", "a", "ab=c", "ab c", "ab!c", "====", "abcd    "};
    for (size_t i = 0; i < COUNT(neither); i++) {
        assert_false(base64_decode(&arena, neither[i], &(struct span){0}));
        assert_false(hex_decode(&arena, neither[i], &(struct span){0}));
    }
    arena_free(&arena);
}

TEST(a_log_value_stays_one_value) {
    struct buffer out = {0};
    text_add_quoted(&out, "evt_1");
    text_add_quoted(&out, "a \"b\"\\\n");
    assert_string_equal(out.data, "evt_1\"a \\\"b\\\"\\\\\\x0a\"");
    buffer_free(&out);
}

TEST(only_the_schema_is_renamed) {
    struct buffer out = {0};
    schema_qualify(&out, "pay", "paidonce.f(my_paidonce.x, 'paidonce migrate', 'paidonce.t')");
    assert_string_equal(out.data, "pay.f(my_paidonce.x, 'paidonce migrate', 'pay.t')");
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_time_agrees),
        cmocka_unit_test(impossible_times_are_refused),
        cmocka_unit_test(durations_need_a_unit),
        cmocka_unit_test(only_what_postgresql_takes_is_text),
        cmocka_unit_test(encodings_round_trip_any_bytes),
        cmocka_unit_test(a_log_value_stays_one_value),
        cmocka_unit_test(only_the_schema_is_renamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "money/amount.h"
#include "money/currency.h"
#include "unit.h"

static const char *read_amount(const char *text, int shift) {
    static char written[AMOUNT_TEXT_SIZE];
    static struct error err;
    struct amount amount;
    return amount_parse(text, shift, &amount, &err) ? amount_format(&amount, written) : err.detail;
}

TEST(decimals_are_exact) {
    assert_string_equal(read_amount("19.99", 0), "19.99");
    assert_string_equal(read_amount("1999", 2), "19.99");
    assert_string_equal(read_amount("19.99", -2), "1999");
    assert_string_equal(read_amount("5", 3), "0.005");
    assert_string_equal(read_amount("007.50", 0), "7.50");
    assert_string_equal(read_amount("1E2", 0), "100");
    assert_string_equal(read_amount("1.5e-7", 0), "0.00000015");
    assert_string_equal(read_amount("-0.00", 0), "0.00");
    assert_string_equal(read_amount("999999999999999999.999999999999999999", 0),
                        "999999999999999999.999999999999999999");
}

TEST(what_is_no_amount_is_refused_with_its_cause) {
    static const char *const malformed[] = {"",   "NaN", "1.", ".5",   "1,5",
                                            " 1", "+1",  "1e", "0x10", "1 "};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        assert_string_equal(read_amount(malformed[i], 0), "is not a decimal number");
    assert_string_equal(read_amount("-0.01", 0), "is negative");
    assert_string_equal(read_amount("1e18", 0), "has more than 18 digits before the point");
    assert_string_equal(read_amount("1e-999999999999", 0),
                        "has more than 18 digits after the point");
}

TEST(sums_carry_and_never_wrap) {
    struct amount sum, term, expected;
    struct error err;
    assert_true(amount_parse("99.995", 0, &sum, &err) && amount_parse("0.005", 0, &term, &err) &&
                amount_parse("100", 0, &expected, &err));
    assert_false(amount_fits(&sum, 2));
    assert_true(amount_compare(&sum, &expected) < 0);
    assert_true(amount_add(&sum, &term));
    assert_int_equal(amount_compare(&sum, &expected), 0);
    assert_true(amount_parse("6e17", 0, &sum, &err));
    term = sum;
    assert_false(amount_add(&sum, &term));
}

TEST(currencies_have_their_decimals) {
    char code[CURRENCY_SIZE];
    assert_true(currency_parse("jpy", code));
    assert_int_equal(currency_decimals(code), 0);
    assert_int_equal(currency_decimals("KWD"), 3);
    assert_int_equal(currency_decimals("USDT"), 2);
    assert_false(currency_parse("978", code));
    assert_false(currency_parse("E R", code));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_are_exact),
        cmocka_unit_test(what_is_no_amount_is_refused_with_its_cause),
        cmocka_unit_test(sums_carry_and_never_wrap),
        cmocka_unit_test(currencies_have_their_decimals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

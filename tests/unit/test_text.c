/* Users' text and figures, as reports show them. */
#include "unit.h"
#include "util/text.h"
#include "util/units.h"

UNIT_TEST(spells_out_what_would_steer_a_terminal)
{
    assert_text(text_printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
    assert_text(text_printable("\xc2\x9b"), "\\xc2\\x9b");
    assert_text(text_printable("Gr\xc3\xb6\xc3\x9f\xff"), "Gr\xc3\xb6\xc3\x9f\\xff");
}

UNIT_TEST(replaces_invalid_utf8)
{
    assert_text(text_valid_utf8("\xf0\x9f\x98\x80\n"), "\xf0\x9f\x98\x80\n");
    assert_text(text_valid_utf8("\xc0\x80"), "\xef\xbf\xbd\xef\xbf\xbd"); /* overlong */
    assert_text(text_valid_utf8("\xed\xa0\x80"),
                "\xef\xbf\xbd\xef\xbf\xbd\xef\xbf\xbd");                    /* surrogate */
    assert_text(text_valid_utf8("x\xe2\x82"), "x\xef\xbf\xbd\xef\xbf\xbd"); /* cut short */
}

UNIT_TEST(a_cell_has_its_width_for_any_bytes)
{
    assert_text(text_cell("\xe8\xa8\x88\xe7\xae\x97", 5), "\xe8\xa8\x88\xe7\xae\x97 ");
    assert_text(text_cell("abcdefgh", 7), "abcd...");
    for (int round = 0; round < 20000; round++) {
        char bytes[40];
        random_bytes(bytes, sizeof bytes);
        size_t columns = 3 + random_below(40), width;
        char *cell = text_cell(bytes, columns);
        assert_int_equal(text_fit(cell, SIZE_MAX / 2, &width), strlen(cell));
        assert_int_equal(width, columns);
        assert_text(text_printable(cell), cell);
        free(cell);
    }
}

UNIT_TEST(writes_ranges)
{
    const int64_t numbers[] = {0, 1, 2, 3, 7, 9, 10};
    assert_text(text_ranges(numbers, 7, 9), "0-3,7,9-10");
    assert_text(text_ranges(numbers, 7, 2), "0-3,7,...");
    assert_text(text_ranges(numbers, 0, 2), "");
}

UNIT_TEST(figures_have_readable_units)
{
    assert_string_equal(figure_seconds(0.0123).text, "12.3 ms");
    assert_string_equal(figure_seconds(0.9999).text, "1.00 s");
    assert_string_equal(figure_seconds(720).text, "12.0 min");
    assert_string_equal(figure_seconds(86400).text, "24.0 h");
    assert_string_equal(figure_seconds(NAN).text, "n/a");
    assert_string_equal(figure_bytes(1023).text, "1023 B");
    assert_string_equal(figure_bytes(3 << 19).text, "1.50 MiB");
    assert_string_equal(figure_bytes(-1).text, "n/a");
    assert_string_equal(figure_count(1017).text, "1,017");
    assert_string_equal(figure_count(12345678).text, "12.3 M");
    assert_string_equal(figure_percent(0.625).text, "62.5%");
}

UNIT_TEST(figures_fit_nine_columns)
{
    for (int round = 0; round < 20000; round++) {
        int64_t value = (int64_t)(random_below(INT64_MAX) >> random_below(63));
        assert_in_range(strlen(figure_count(value).text), 1, 9);
        assert_in_range(strlen(figure_bytes(value).text), 1, 9);
        assert_in_range(strlen(figure_seconds((double)value * 1e-9).text), 1, 9);
    }
}

UNIT_TEST(a_cut_keeps_whole_characters)
{
    const size_t kept[] = {0, 1, 1, 1, 4, 4};
    for (size_t most = 0; most < sizeof kept / sizeof *kept; most++)
        assert_int_equal(text_whole_bytes("a\u20ac", most), kept[most]);
    assert_int_equal(text_whole_bytes("\x80\x80", 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spells_out_what_would_steer_a_terminal),
        cmocka_unit_test(replaces_invalid_utf8),
        cmocka_unit_test(a_cell_has_its_width_for_any_bytes),
        cmocka_unit_test(a_cut_keeps_whole_characters),
        cmocka_unit_test(writes_ranges),
        cmocka_unit_test(figures_have_readable_units),
        cmocka_unit_test(figures_fit_nine_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

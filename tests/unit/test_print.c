/* Printed settings are a job file that gives the same values. */
#include "config/file.h"
#include "config/print.h"
#include "unit.h"

static void check_round_trip(const char *value)
{
    struct table settings = NO_SETTINGS, again;
    settings_put(&settings, "", &(struct setting_row){"metadata.a", value, "here"});
    struct buffer printed;
    settings_print(buffer_open(&printed), &settings);
    buffer_close(&printed);
    assert_null(strpbrk(printed.text, "\x1b\x7f\x9b"));

    struct document document;
    struct error error;
    assert_int_equal(document_parse(&document, "f", printed.text, printed.size, &error), 0);
    assert_int_equal(settings_from_document(&document, JOB_SETTINGS, &again, &error), 0);
    assert_string_equal(settings_find(&again, "metadata.a")->value, value);
    document_destroy(&document);
    table_clear(&again);
    table_clear(&settings);
    free(printed.text);
}

UNIT_TEST(awkward_characters_survive)
{
    static const char *const values[] = {
        "",
        "null",
        " a\"b\\c\t#d\n",
        "\x1b[0m\x7f\xc2\x9b",
        "\xc2\x85\xe2\x80\xa8",                 /* line breaks, to YAML */
        "\xef\xbb\xbf\xef\xbf\xbe\xef\xbf\xbf", /* a byte-order mark, U+FFFE and U+FFFF */
        "\xc3\xa9\xf0\x9f\x98\x80\r",           /* beyond 16 bits, beside an escape */
    };
    for (size_t i = 0; i < LENGTH_OF(values); i++)
        check_round_trip(values[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(awkward_characters_survive)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

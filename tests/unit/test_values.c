/* The values of settings, and the lists that ranks match against. */
#include "config/values.h"
#include "journal/filters.h"
#include "unit.h"

#include <fnmatch.h>

static void check(enum key_id key, const char *text, const char *expected)
{
    struct error error;
    char *value = value_normalise(&keys[key], text, &error);
    if (value)
        assert_text(value, expected);
    else if (*expected != '!' || !strstr(error.text, expected + 1))
        fail_msg("%s: %s", text, error.text);
}

UNIT_TEST(values_have_one_spelling)
{
    check(KEY_SUMMARY, " YES", "true");
    check(KEY_SUMMARY, "Off", "false");
    check(KEY_SUMMARY, "maybe", "!neither true nor false");
    check(KEY_JOURNAL_LIMIT, "64 mib", "64MiB");
    check(KEY_JOURNAL_LIMIT, "0.5M", "512KiB");
    check(KEY_JOURNAL_LIMIT, "2MB", "2MB");
    check(KEY_JOURNAL_LIMIT, "1048577", "1048577B");
    check(KEY_JOURNAL_LIMIT, "64", "!the least is 64KiB");
    check(KEY_JOURNAL_LIMIT, "1GiB", "!the most is 256MiB");
    check(KEY_JOURNAL_LIMIT, "1,5MiB", "!not a size");
    check(KEY_JOURNAL_LIMIT, "0x100000", "!not a size");
    check(KEY_MIN_SECONDS, "10", "10s");
    check(KEY_MIN_SECONDS, "120 Seconds", "2min");
    check(KEY_MIN_SECONDS, "250ms", "0.25s");
    check(KEY_MIN_SECONDS, "2w", "14d");
    check(KEY_MIN_SECONDS, "10:00", "!not a time");
    check(KEY_MIN_SECONDS, "-1", "!not a time");
    check(KEY_MIN_SECONDS, "nan", "!not a time");
    check(KEY_MIN_SECONDS, "1e999", "!too large");
    check(KEY_FRACTION, "7%", "0.07");
    check(KEY_FRACTION, "10", "!the most is 1");
    check(KEY_RANK_FILE_LIMIT, "1e3", "1000");
    check(KEY_RANK_FILE_LIMIT, "1.5", "!not a whole number");
    check(KEY_COSTLY_RANKS, "0 - 3, 8,16-, 0-99:10", "0-3,8,16-,0-99:10");
    check(KEY_COSTLY_RANKS, "ALL", "all");
    check(KEY_COSTLY_RANKS, "", "none");
    check(KEY_COSTLY_RANKS, "3-1", "!backwards");
    check(KEY_COSTLY_RANKS, "0-9:0", "!not a range");
    check(KEY_COSTLY_RANKS, "1 2", "!not a range");
    check(KEY_MPI_EXCLUDE, "mpi_test*, MPI_Iprobe,", "mpi_test*,MPI_Iprobe");
    check(KEY_MPI_EXCLUDE, "MPI_Sned", "!did you mean \"MPI_Send\"?");
    check(KEY_MPI_EXCLUDE, "allreduce", "!did you mean \"MPI_Allreduce\"?");
    check(KEY_REGIONS_EXCLUDE, "a\\,b, c\\", "!ends in a backslash");
    check(KEY_EXCLUDE_EXECUTABLES, "/bin/hostname", "!without its folder");
    check(KEY_OUTPUT, "runs/%J", "!unknown field \"%J\"");
    check(KEY_OUTPUT, "~bob/x", "!only ~/");
    check(KEY_SPOOL, "spool", "!must begin at the root");
}

UNIT_TEST(built_in_values_are_in_that_spelling)
{
    for (int id = 0; id < KEY_COUNT; id++) {
        assert_ptr_equal(key_named(keys[id].name), &keys[id]);
        check(id, keys[id].built_in, keys[id].built_in);
        if (keys[id].automatic)
            check(id, keys[id].automatic, keys[id].automatic);
    }
}

static void random_text(char *text, size_t size, const char *alphabet)
{
    size_t length = random_below(size);
    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[random_below(strlen(alphabet))];
    text[length] = '\0';
}

UNIT_TEST(normalising_twice_changes_nothing)
{
    for (int round = 0; round < 200000; round++) {
        char text[12];
        random_text(text, sizeof text, round % 2 ? "0123456789.-:, Mks%" : "a\\, *");
        enum key_id key = (enum key_id)random_below(KEY_COUNT);
        char *once = keys[key].type == VALUE_CALLS
                         ? NULL
                         : value_normalise(&keys[key], text, &(struct error){{0}});
        if (once)
            check(key, once, once);
        free(once);
    }
}

UNIT_TEST(patterns_match_as_the_shells_do)
{
    for (int round = 0; round < 100000; round++) {
        char pattern[8], name[8];
        random_text(pattern, sizeof pattern, "abB*?");
        random_text(name, sizeof name, "abB*");
        assert_int_equal(pattern_matches(pattern, name, false), !fnmatch(pattern, name, 0));
        assert_int_equal(pattern_matches(pattern, name, true),
                         !fnmatch(pattern, name, FNM_CASEFOLD));
    }
    assert_true(patterns_match("x,f<a\\,b>,y", "f<a,b>", false));
    assert_true(patterns_match("x,a\\*", "a*", false));
    assert_true(patterns_match("caf?", "caf\xc3\xa9", false));
    assert_false(patterns_match("x,a\\*", "ab", false));
    assert_false(patterns_match("a,b", "a,b", false));
    assert_false(patterns_match("", "", false));
}

UNIT_TEST(ranges)
{
    for (int64_t n = 0; n < 200; n++) {
        bool expected = n == 3 || (n >= 5 && n <= 7) || n >= 150 || (n >= 10 && n % 10 == 0);
        assert_int_equal(ranges_contain("3,5-7,150-,10-:10", n), expected);
        assert_true(ranges_contain("all", n));
        assert_false(ranges_contain("none", n));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_one_spelling),
        cmocka_unit_test(built_in_values_are_in_that_spelling),
        cmocka_unit_test(normalising_twice_changes_nothing),
        cmocka_unit_test(patterns_match_as_the_shells_do),
        cmocka_unit_test(ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

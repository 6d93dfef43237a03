/* Names of files, and the patterns that they are folded into. */
#include "core/rules.h"
#include "io/paths.h"
#include "unit.h"

#include <string.h>

static void check_join(const char *folder, const char *path, const char *expected)
{
    char name[IO_PATH_BYTES];
    path_join(name, folder, path);
    assert_string_equal(name, expected);
}

UNIT_TEST(names_are_absolute_and_plain)
{
    check_join("/a/b", "c", "/a/b/c");
    check_join("/a/b", "/x//./y/", "/x/y");
    check_join("/a/b", "./../../../c", "/c");
    check_join("/a/b", "link/../c", "/a/b/link/../c");
    check_join("/", ".", "/");
}

UNIT_TEST(a_long_name_keeps_its_ends)
{
    char path[1000] = "/begin", name[IO_PATH_BYTES];
    memset(path + strlen(path), 'x', 900);
    memcpy(path + strlen(path), "/end.h5", 8);
    path_join(name, "", path);
    assert_int_equal(strlen(name), IO_PATH_BYTES - 1);
    assert_memory_equal(name, "/beginx", 7);
    assert_non_null(strstr(name, "x...x"));
    assert_string_equal(name + strlen(name) - 8, "x/end.h5");
}

static void check_cover(const char *first, const char *second, const char *expected)
{
    char kept[IO_PATH_BYTES], other[IO_PATH_BYTES];
    path_join(kept, "", first);
    path_join(other, "", second);
    assert_true(path_key(kept, IO_PATTERN, 1) == path_key(other, IO_PATTERN, 1));
    path_cover(kept, other);
    assert_string_equal(kept, expected);
    path_cover(kept, other);
    assert_string_equal(kept, expected);
}

UNIT_TEST(a_pattern_has_stars_only_where_its_files_differ)
{
    check_cover("/run7/out-3-1.h5", "/run7/out-3-12.h5", "/run7/out-3-*.h5");
    check_cover("/run7/log", "/run8/log", "/run*/log");
    check_cover("/py3.11/os.py", "/py3.11/abc.py", "/py3.11/*.py");
    check_cover("/a/rank.1", "/a/rank.22", "/a/rank.*");
}

/* A sum widens a record until it is told to stop, whatever a child has written there. */
UNIT_TEST(widening_ends)
{
    static struct journal_header sum;
    uint32_t random = 1;
    for (int round = 0; round < 20000; round++) {
        struct journal_io_file file = {{640, RECORD_IO_FILE}, .naming = round % 5};
        for (int i = 0; i < (round % 7 ? round % 12 : IO_PATH_BYTES); i++)
            file.path[i] = "/.*1ah"[((random = random * 1664525 + 1013904223) >> 16) % 6];
        const struct record_rules *rules = rules_for(&file.record);
        int steps = 0;
        while (rules_owner(rules->type)->widen(&file, &sum, round % 600))
            assert_true(++steps < 20);
        assert_true(round % 600 < 500 || file.naming >= IO_REST);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_absolute_and_plain),
        cmocka_unit_test(a_long_name_keeps_its_ends),
        cmocka_unit_test(a_pattern_has_stars_only_where_its_files_differ),
        cmocka_unit_test(widening_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

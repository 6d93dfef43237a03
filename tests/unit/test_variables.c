/* Changes to a task's environment. */
#include "unit.h"
#include "variables.h"

static const char *get(void *value, const char *name)
{
    assert_string_equal(name, "LIST");
    return *(char **)value;
}

static void set(void *value, const char *name, const char *text)
{
    assert_string_equal(name, "LIST");
    free(*(char **)value);
    *(char **)value = text ? xstrdup(text) : NULL;
}

static void check(const char *before, const char *change, const char *after)
{
    char *value = before ? xstrdup(before) : NULL;
    variables_change(&(struct variables){get, set, &value}, change);
    assert_text(value ? value : xstrdup("(unset)"), after);
}

UNIT_TEST(sets_and_unsets)
{
    check(NULL, "LIST=a=b-c+d", "a=b-c+d");
    check("a", "LIST", "(unset)");
}

UNIT_TEST(leaves_what_another_tool_holds)
{
    check(NULL, "LIST?=ours", "ours");
    check("", "LIST?=ours", "ours");
    check("none", "LIST?=ours", "ours");
    check("theirs", "LIST?=ours", "theirs");
}

UNIT_TEST(appends)
{
    check(NULL, "LIST+=x=1", "x=1");
    check("a b", "LIST+=x", "a b:x");
}

UNIT_TEST(removes_by_ending_and_keeps_the_rest_as_it_was)
{
    check("/p/ours.so", "LIST-=/ours.so", "(unset)");
    check("/p/ours.so:a", "LIST-=/ours.so", "a");
    check("a /p/ours.so:b  c:/q/ours.so", "LIST-=/ours.so", "a:b  c");
    check("path='a b':yours.so", "LIST-=/ours.so", "path='a b':yours.so");
    check(NULL, "LIST-=/ours.so", "(unset)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_and_unsets),
        cmocka_unit_test(leaves_what_another_tool_holds),
        cmocka_unit_test(appends),
        cmocka_unit_test(removes_by_ending_and_keeps_the_rest_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

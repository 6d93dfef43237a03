/* The hash map that the preloaded library finds requests, peers and nodes with. */
#include "core/map.h"
#include "unit.h"

UNIT_TEST(agrees_with_an_array_under_random_changes)
{
    enum {
        KEYS = 3000
    };
    static uint64_t expected[KEYS];
    struct map map = MAP_OF(uint64_t);
    uint32_t count = 0;
    for (uint64_t step = 1; step <= 200000; step++) {
        uint64_t index = random_below(KEYS), key = 0x7f0000000000 + 256 * index;
        uint64_t *value = map_find(&map, key);
        assert_int_equal(value ? *value : 0, expected[index]);
        if (value && random_below(2)) {
            map_remove(&map, value);
            expected[index] = 0;
            count--;
        } else {
            count += !value;
            *(uint64_t *)map_put(&map, key) = expected[index] = step;
        }
        assert_int_equal(map.count, count);
    }
}

UNIT_TEST(refuses_key_zero)
{
    struct map map = MAP_OF(int);
    assert_non_null(map_put(&map, 1));
    assert_null(map_put(&map, 0));
    assert_null(map_find(&map, 0));
}

UNIT_TEST(every_byte_of_a_name_changes_its_hash)
{
    char name[64];
    for (size_t length = 1; length < sizeof name; length++) {
        memset(name, 'a', length);
        uint64_t original = hash_text(name, length, 0);
        assert_int_not_equal(original, hash_text(name, length - 1, 0));
        assert_int_not_equal(original, hash_text(name, length, 64));
        for (size_t at = 0; at < length; at++) {
            name[at] = 'b';
            assert_int_not_equal(original, hash_text(name, length, 0));
            name[at] = 'a';
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_an_array_under_random_changes),
        cmocka_unit_test(refuses_key_zero),
        cmocka_unit_test(every_byte_of_a_name_changes_its_hash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

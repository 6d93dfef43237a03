/* The sorter of more rows than memory holds. */
#include "sources/waits/exact/sorter.h"
#include "unit.h"

struct row {
    uint64_t key, number;
};

static bool always(struct conference *conference)
{
    (void)conference;
    return true;
}

static struct conference conference = {.goes_on = always};

static uint64_t key_of(int spread, uint64_t number)
{
    uint64_t hash = number * UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t keys[] = {hash, hash >> 61, number ? hash >> 50 : UINT64_MAX, ~number};
    return keys[spread];
}

/* The counts reach no file, one run, several, and more than are merged at once. */
UNIT_TEST(gives_each_row_once_and_in_order_as_often_as_asked)
{
    const uint64_t counts[] = {0, 1, 128, 129, 256, 5000, 16384, 16385, 40000};
    for (size_t i = 0; i < 4 * LENGTH_OF(counts); i++) {
        struct sorter *sorter = sorter_create(scratch_path(), sizeof(struct row), 128);
        uint64_t count = counts[i / 4];
        for (uint64_t n = 0; n < count; n++)
            sorter_add(sorter, &(struct row){key_of((int)(i % 4), n), n});
        for (int pass = 0; pass < 2; pass++) {
            bool *is_seen = xcalloc(count + 1, sizeof *is_seen);
            uint64_t seen = 0, key = 0;
            assert_true(sorter_rewind(sorter, &conference));
            for (const struct row *row; (row = sorter_next(sorter)); seen++) {
                assert_true(row->key >= key && row->number < count && !is_seen[row->number]);
                assert_int_equal(key = row->key, key_of((int)(i % 4), row->number));
                is_seen[row->number] = true;
            }
            assert_int_equal(seen, count);
            assert_null(sorter_next(sorter));
            free(is_seen);
        }
        assert_false(sorter_has_failed(sorter));
        sorter_destroy(sorter);
    }
}

UNIT_TEST(says_that_it_lost_rows_if_it_has_no_file)
{
    struct sorter *sorter = sorter_create("/dev/null/absent", sizeof(struct row), 128);
    for (uint64_t n = 0; n < 1000; n++)
        sorter_add(sorter, &(struct row){n, n});
    assert_true(sorter_rewind(sorter, &conference));
    assert_null(sorter_next(sorter));
    assert_true(sorter_has_failed(sorter));
    sorter_destroy(sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_each_row_once_and_in_order_as_often_as_asked),
        cmocka_unit_test(says_that_it_lost_rows_if_it_has_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

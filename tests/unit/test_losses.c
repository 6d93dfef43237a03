/* Analysis knows what a profile lacks by the very words of the sealer's warnings. */
#include "analysis/losses.h"
#include "model/gaps.h"
#include "seal/journal/gaps.h"
#include "unit.h"

UNIT_TEST(each_gap_of_a_journal_is_understood)
{
    const unsigned expected[GAP_COUNT] = {
        [GAP_REGION_DROPPED] = FEATURE_REGIONS,
        [GAP_JOURNAL_FULL] = FEATURE_REGIONS | FEATURE_MPI | FEATURE_GPU | FEATURE_SAMPLE,
        [GAP_LIBRARY_UNBOUND] = FEATURE_MPI,
        [GAP_ROCTX_UNBOUND] = FEATURE_REGIONS,
        [GAP_GPU_DROPPED] = FEATURE_GPU,
        [GAP_GPU_UNFINISHED] = FEATURE_GPU,
        [GAP_GPU_UNTIMED] = FEATURE_GPU,
        [GAP_GPU_OFF] = FEATURE_GPU,
        [GAP_VARIABLE_TAKEN] = FEATURE_REGIONS | FEATURE_GPU,
        [GAP_CALIPER_UNBOUND] = FEATURE_REGIONS,
        [GAP_TOOL_ASIDE] = FEATURE_REGIONS,
    };
    for (int gap = 0; gap < GAP_COUNT; gap++) {
        struct profile rank;
        profile_init(&rank, LEVEL_RANK);
        gap_add_warning(gap, 1, "", 0, &rank);
        assert_int_equal(warning_losses(((struct warning_row *)rank.warnings.rows)->text),
                         expected[gap]);
        profile_destroy(&rank);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_gap_of_a_journal_is_understood)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

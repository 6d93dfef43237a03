/* A warning's meaning lies in its code, whatever names users have put in its text. */
#include "analysis/gaps.h"
#include "diff/context.h"
#include "model/warnings.h"
#include "unit.h"
#include "util/alloc.h"
#include "util/text.h"

#define EVERYTHING (FEATURE_REGIONS | FEATURE_MPI | FEATURE_GPU | FEATURE_SAMPLE)

static const struct gap format_5[] = {
#include "format_5_warnings.def"
};

UNIT_TEST(each_gap_has_a_code_of_its_own_and_at_most_one_detail)
{
    const struct gap *gap;
    for (size_t i = 0; (gap = gap_at(i)); i++) {
        assert_ptr_equal(gap_with_code(gap->code), gap);
        assert_true(*gap->code);
        assert_int_equal(strspn(gap->code, "abcdefghijklmnopqrstuvwxyz_"), strlen(gap->code));
        assert_ptr_equal(strchr(gap->sentence, '%'), strstr(gap->sentence, "%s"));
        assert_ptr_equal(strchr(gap->sentence, '%'), strrchr(gap->sentence, '%'));
        assert_true(!gap->counter || gap_counted_as(gap->counter - 1) == gap);
    }
}

UNIT_TEST(each_gap_that_a_journal_can_count_is_declared)
{
    for (uint32_t gap = 0; gap < GAP_COUNT; gap++)
        assert_non_null(gap_counted_as(gap));
    assert_null(gap_counted_as(UINT32_MAX));
}

/* Frees the text. */
static void assert_upgraded(int64_t rank, char *text, const char *code)
{
    struct table warnings = {&warning_schema};
    struct warning_row *row = table_append(&warnings, &(struct warning_row){rank, text, 1});
    warning_schema.upgrade(&warnings);
    if (strcmp(row->code, code) != 0)
        fail_msg("%s, not %s: %s", row->code, code, text);
    table_clear(&warnings);
    free(text);
}

UNIT_TEST(each_sentence_of_format_5_has_its_code_and_spoils_what_it_did)
{
    for (const struct gap *old = format_5; old < format_5 + LENGTH_OF(format_5); old++) {
        assert_upgraded(0, gap_text(old, NULL), old->code);
        assert_non_null(gap_with_code(old->code));
        assert_int_equal(gap_spoils(old->code) & EVERYTHING, old->spoils);
    }
    assert_upgraded(0, xstrdup("a GPU operation was dropped by somebody"), "");
    assert_upgraded(0, xstrdup(""), "");
}

UNIT_TEST(no_name_in_a_sentence_of_format_5_changes_its_code)
{
    for (size_t i = 0; i < LENGTH_OF(format_5); i++) {
        char *name = gap_text(&format_5[i], "x");
        assert_upgraded(NOT_KNOWN, xstrdup(name), "file_left_out");
        for (const struct gap *old = format_5; old < format_5 + LENGTH_OF(format_5); old++) {
            /* The two details that close a text are jobprof's own causes, not users' names. */
            bool is_cause = text_ends_with(old->sentence, "%s");
            assert_upgraded(0, gap_text(old, is_cause ? ", as records were dropped" : name),
                            old->code);
        }
        free(name);
    }
}

/* Of a step whose only rank has that warning. */
static unsigned features_lost(const struct warning_row *warning)
{
    static const struct {
        enum tree_kind kind;
        unsigned feature;
    } kinds[] = {{KIND_REGION, FEATURE_REGIONS},
                 {KIND_MPI, FEATURE_MPI},
                 {KIND_KERNEL, FEATURE_GPU},
                 {KIND_FUNCTION, FEATURE_SAMPLE}};
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    table_append(&step.launch, &(struct launch_row){0});
    table_append(&step.warnings, warning);
    struct gaps gaps;
    gaps_find(&step, &gaps);
    assert_int_equal(gaps.warnings.count, 1);
    const struct sentence_row *shown = gaps.warnings.rows;
    assert_string_equal(shown->code, warning->code);
    assert_true(text_ends_with(shown->text, warning->text));
    table_append(&step.digest.overview, &(struct digest_row){.warnings = 1});
    table_append(&step.digest.warnings, shown);
    unsigned lost = 0;
    for (size_t i = 0; i < LENGTH_OF(kinds); i++)
        lost |= step_loss(&step, kinds[i].kind) ? kinds[i].feature : 0;
    gaps_destroy(&gaps);
    profile_destroy(&step);
    return lost;
}

UNIT_TEST(no_name_changes_what_a_warning_spoils)
{
    const struct gap *gap, *other;
    for (size_t i = 0; (gap = gap_at(i)); i++) {
        for (size_t j = 0; (other = gap_at(j)); j++) {
            char *text = gap_text(gap, other->sentence);
            assert_int_equal(features_lost(&(struct warning_row){0, text, 1, gap->code}),
                             gap->spoils & EVERYTHING);
            free(text);
        }
    }
}

UNIT_TEST(an_unknown_code_is_shown_and_spoils_nothing)
{
    const char *text = gap_journal_full.sentence;
    assert_int_equal(features_lost(&(struct warning_row){0, text, 1, "of_a_later_release"}), 0);
    assert_int_equal(features_lost(&(struct warning_row){0, text, 1, ""}), 0);
}

/* Returns how many lines a report has for ranks that each have a gap with a detail of their own. */
static size_t lines_for(const struct gap *gap, int ranks)
{
    struct profile step;
    profile_init(&step, LEVEL_STEP);
    table_append(&step.launch, &(struct launch_row){0});
    for (int rank = 0; rank < ranks; rank++) {
        char *detail = xformat("a" BEFORE_EXAMPLE "%d", rank);
        profile_warn(&step, rank, gap, detail, 1);
        free(detail);
    }
    struct gaps gaps;
    gaps_find(&step, &gaps);
    size_t lines = gaps.warnings.count;
    gaps_destroy(&gaps);
    profile_destroy(&step);
    return lines;
}

UNIT_TEST(many_examples_share_a_line_but_other_details_do_not)
{
    assert_int_equal(lines_for(&gap_stray_end, 8), 8);
    assert_int_equal(lines_for(&gap_stray_end, 9), 1);
    assert_int_equal(lines_for(gap_with_code("binary_gone"), 9), 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gap_has_a_code_of_its_own_and_at_most_one_detail),
        cmocka_unit_test(each_gap_that_a_journal_can_count_is_declared),
        cmocka_unit_test(each_sentence_of_format_5_has_its_code_and_spoils_what_it_did),
        cmocka_unit_test(no_name_in_a_sentence_of_format_5_changes_its_code),
        cmocka_unit_test(no_name_changes_what_a_warning_spoils),
        cmocka_unit_test(an_unknown_code_is_shown_and_spoils_nothing),
        cmocka_unit_test(many_examples_share_a_line_but_other_details_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

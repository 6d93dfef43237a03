/* The names of regions that a runtime gave as symbols. */
#include "journal/layout.h"
#include "symbols/region_names.h"
#include "unit.h"
#include "util/alloc.h"
#include "util/text.h"

UNIT_TEST(functions_lose_their_return_types_and_parameters)
{
    assert_text(region_name_readable("omp _Z5saxpyifPfS_ #2"), "omp saxpy #2");
    assert_text(region_name_readable("_ZN4blas4axpyIfEEvPT_i"), "blas::axpy<float>");
    assert_text(region_name_readable("_ZNKR4Mesh6refineEv"), "Mesh::refine");
    assert_text(region_name_readable("_ZN12_GLOBAL__N_14stepEi"), "(anonymous namespace)::step");
    assert_text(region_name_readable("_ZZ4mainENKUliE_clEi"), "main::{lambda(int)#1}::operator()");
    assert_text(region_name_readable("_Z4stepv._omp_fn.1"), "step [clone ._omp_fn.1]");
}

UNIT_TEST(types)
{
    assert_text(region_name_readable("_ZTS4Axpy"), "Axpy");
    assert_text(region_name_readable("_ZTSZ4mainEUliE_"), "main::{lambda(int)#1}");
    assert_text(region_name_readable("_ZTSN2md5ForceIdEE/_ZTS3Tag"), "md::Force<double>/Tag");
    assert_text(region_name_readable("_ZTS3D_stencil"), "3D_stencil");
    assert_text(region_name_readable("_ZTS2D_flux"), "2D_flux");
}

UNIT_TEST(other_words_stay)
{
    static const char *const names[] = {"", "f", "a_Z1fv", "_Zebra", "_ZTS", "x  (y)", "\xff _Z"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        assert_text(region_name_readable(names[i]), names[i]);
}

UNIT_TEST(names_that_were_cut_short_keep_their_start_and_stay_distinct)
{
    static const char *const starts[] = {"_ZTSN2md5ForceI", "_ZN2md5ForceI"};
    for (size_t i = 0; i < LENGTH_OF(starts); i++) {
        char name[JOURNAL_NAME_MAX + 1] = "";
        memset(name, 'i', JOURNAL_NAME_MAX);
        memcpy(name, starts[i], strlen(starts[i]));
        char *one = region_name_readable(name);
        name[JOURNAL_NAME_MAX - 1] = 'f';
        char *other = region_name_readable(name);
        assert_true(text_starts_with(one, "md::Force<...> ["));
        assert_string_not_equal(one, other);
        free(one);
        free(other);
    }
}

/* Each level doubles the length. */
static char *readable_with_levels(int levels, char last_type)
{
    struct buffer name;
    fputs("_Z4bombI1PIiiE", buffer_open(&name));
    for (const char *at = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; levels--; at++)
        fprintf(name.stream, "S0_IS%c_S%c_E", *at, *at);
    fprintf(name.stream, "%cEvv", last_type);
    char *readable = region_name_readable(buffer_close(&name));
    free(name.text);
    return readable;
}

UNIT_TEST(long_results_are_cut_and_stay_distinct)
{
    for (int levels = 8; levels <= 35; levels += 27) {
        char *one = readable_with_levels(levels, 'i'), *other = readable_with_levels(levels, 'f');
        assert_true(text_starts_with(one, "bomb<") && strlen(one) <= JOURNAL_NAME_MAX);
        assert_string_not_equal(one, other);
        free(one);
        free(other);
    }
}

UNIT_TEST(any_name_gives_some_name)
{
    static const char *const words[] = {"_Z", "_ZTS", "N", "E", "I", "Z",    "Ul", "S_",
                                        "v",  "3foo", " ", "/", ".", "\xff", "cl", "9"};
    for (int round = 0; round < 500; round++) {
        struct buffer name;
        fputs(words[random_below(2)], buffer_open(&name));
        for (size_t left = random_below(12); left; left--)
            fputs(words[random_below(LENGTH_OF(words))], name.stream);
        char *readable = region_name_readable(buffer_close(&name));
        assert_true(*readable);
        free(readable);
        free(name.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_lose_their_return_types_and_parameters),
        cmocka_unit_test(types),
        cmocka_unit_test(other_words_stay),
        cmocka_unit_test(names_that_were_cut_short_keep_their_start_and_stay_distinct),
        cmocka_unit_test(long_results_are_cut_and_stay_distinct),
        cmocka_unit_test(any_name_gives_some_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

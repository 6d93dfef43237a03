/* Demangling, and the shortening of kernels' names. */
#include "unit.h"
#include "util/alloc.h"
#include "util/demangle.h"
#include "util/text.h"
#include "view/kernel_names.h"

#include <errno.h>
#include <sys/wait.h>

/* Returns what comes before the hash, which must be there. */
static char *leading_name(const char *mangled)
{
    char *name = demangle(mangled), *hash = strrchr(name, ' ');
    assert_non_null(hash);
    assert_true(strlen(hash) == strlen(" [01234567]") && hash[1] == '[');
    *hash = '\0';
    return name;
}

UNIT_TEST(other_names_stay_as_they_are_and_start_no_process)
{
    static const char *const names[] = {"f", "i", "", "saxpy", "Z3foov", "host to device"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        assert_text(demangle(names[i]), names[i]);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

UNIT_TEST(mangled_names)
{
    assert_text(demangle("_Z5saxpyifPfS_"), "saxpy(int, float, float*, float*)");
    assert_text(demangle("_ZN4blas4axpyIfEEvPT_i"), "void blas::axpy<float>(float*, int)");
    assert_text(demangle("_Zebra"), "_Zebra");
    assert_text(demangle("_Z99short"), "_Z99short");
}

UNIT_TEST(a_cut_name_keeps_its_start_and_stays_distinct)
{
    assert_text(leading_name("_ZN7cutlass6KernelINS_4ge...0123456789abcdef"),
                "cutlass::Kernel<...>");
    assert_text(leading_name("_ZN2at12_GLOBAL__N_1L4fillB5cxx11EPf...0"),
                "at::(anonymous namespace)::fill");
    assert_text(leading_name("_ZNKSt3pmr4pool40cut...0"), "std::pmr::pool::...");
    assert_text(leading_name("_ZZ4mainENKUl...0"), "main");
    char *one = demangle("_Z1kI...1"), *other = demangle("_Z1kI...2");
    assert_string_not_equal(one, other);
    free(one);
    free(other);
}

UNIT_TEST(a_name_that_doubles_35_times_is_given_up_and_the_next_is_served)
{
    struct buffer bomb;
    fputs("_Z4bombI1PIiiE", buffer_open(&bomb));
    for (const char *at = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *at; at++)
        fprintf(bomb.stream, "S0_IS%c_S%c_E", *at, *at);
    fputs("Evv", bomb.stream);
    assert_text(leading_name(buffer_close(&bomb)), "bomb<...>");
    free(bomb.text);
    assert_text(demangle("_Z1fv"), "f()");
}

static char *random_words(const char *start, const char *const *words, size_t count, size_t most)
{
    struct buffer text;
    fputs(start, buffer_open(&text));
    for (size_t left = random_below(most); left; left--)
        fputs(words[random_below(count)], text.stream);
    return buffer_close(&text);
}

UNIT_TEST(any_mangled_name_gives_some_name)
{
    static const char *const words[] = {"N",    "E",    "I",  "B", "L",
                                        "Z",    "St",   "S_", "K", "v",
                                        "1a",   "3foo", "9",  "0", "99999999999999999999",
                                        "\xff", "..."};
    for (int round = 0; round < 500; round++) {
        char *mangled = random_words("_Z", words, LENGTH_OF(words), 12), *name = demangle(mangled);
        assert_true(*name);
        free(name);
        free(mangled);
    }
}

static char *alone(const char *name, size_t columns)
{
    char *shortened;
    kernel_names_shorten(&name, 1, columns, &shortened);
    return shortened;
}

UNIT_TEST(return_types_and_parameters_go)
{
    assert_text(alone("saxpy(int, float*)", 98), "saxpy");
    assert_text(alone("void a::k<int, b<c> >(void (*)(int))", 98), "a::k<int, b<c>>");
    assert_text(alone("(anonymous namespace)::k(int)", 98), "(anonymous namespace)::k");
    assert_text(alone("void (anonymous namespace)::k<1>()", 98), "(anonymous namespace)::k<1>");
    assert_text(alone("std::enable_if<(N)<(4), void>::type k<unsigned int>(T) [clone .kd]", 98),
                "k<unsigned int>");
    assert_text(alone("void f::operator()<int>(int) const", 98), "f::operator()<int>");
    assert_text(alone("k<...> [0123abcd]", 98), "k<...>");
    assert_text(alone("host to device", 98), "host to device");
}

UNIT_TEST(less_is_left_out_where_there_is_more_room)
{
    const char *name =
        "void Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<md::Force<Kokkos::Cuda, "
        "md::Pair<double> >, Kokkos::Range<Kokkos::Cuda> > >(int)";
    assert_text(alone(name, 98),
                "Kokkos::Impl::launch<ParallelFor<Force<Cuda, Pair<double>>, Range<Cuda>>>");
    assert_text(alone(name, 60), "launch<ParallelFor<Force<Cuda, Pair<double>>, Range<Cuda>>>");
    assert_text(alone(name, 50), "launch<ParallelFor<Force<...>, Range<...>>>");
    assert_text(alone(name, 30), "launch<ParallelFor<Force<.....");
    assert_text(alone("void each<at::clamp(at::Iterator&, c10::Scalar)::{lambda()#2}>(int)", 32),
                "each<clamp(...)::{lambda()#2}>");
    assert_text(alone("void each<app::main::{lambda()#2}>(int)", 25), "each<main::{lambda()#2}>");
}

static void check_pair(const char *const *names, size_t columns, const char *one, const char *other)
{
    char *shortened[2];
    kernel_names_shorten(names, 2, columns, shortened);
    assert_text(shortened[0], one);
    assert_text(shortened[1], other);
}

UNIT_TEST(names_that_would_be_alike_show_where_they_differ)
{
    check_pair((const char *[]){"k(float*)", "k(double*)"}, 98, "k(float*)", "k(double*)");
    check_pair(
        (const char *[]){"void run<For<Op<Shape<128, 128, 64>, Layout, Order, RowMajor> > >()",
                         "void run<For<Op<Shape<128, 128, 64>, Layout, Order, RowMinor> > >()"},
        48, "run<For<Op<...>>> ~ RowMajor> > >()", "run<For<Op<...>>> ~ RowMinor> > >()");
    check_pair((const char *[]){"k()", "k()"}, 98, "k() #1", "k() #2");
}

UNIT_TEST(any_names_fit_and_differ)
{
    static const char *const words[] = {
        "<",    ">",  "(", ")", "[",        "]",      "{",    "}",
        " ",    "::", "-", "a", "operator", " const", "\x1b", "\xe6\xbc\xa2",
        "\xff", " #1"};
    for (int round = 0; round < 1000; round++) {
        char *names[6], *shortened[6];
        char *start = random_words("", words, LENGTH_OF(words), round % 2 ? 3 : 60);
        size_t columns = 24 + random_below(75), width;
        for (size_t i = 0; i < 6; i++)
            names[i] = random_words(start, words, LENGTH_OF(words), 8);
        kernel_names_shorten((const char *const *)names, 6, columns, shortened);
        for (size_t i = 0; i < 6; i++) {
            assert_int_equal(text_fit(shortened[i], columns, &width), strlen(shortened[i]));
            assert_text(text_printable(shortened[i]), shortened[i]);
            for (size_t j = i + 1; j < 6; j++)
                assert_string_not_equal(shortened[i], shortened[j]);
            free(shortened[i]);
            free(names[i]);
        }
        free(start);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_names_stay_as_they_are_and_start_no_process),
        cmocka_unit_test(mangled_names),
        cmocka_unit_test(a_cut_name_keeps_its_start_and_stays_distinct),
        cmocka_unit_test(a_name_that_doubles_35_times_is_given_up_and_the_next_is_served),
        cmocka_unit_test(any_mangled_name_gives_some_name),
        cmocka_unit_test(return_types_and_parameters_go),
        cmocka_unit_test(less_is_left_out_where_there_is_more_room),
        cmocka_unit_test(names_that_would_be_alike_show_where_they_differ),
        cmocka_unit_test(any_names_fit_and_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

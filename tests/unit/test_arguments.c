/* The plugin's scan of the command lines of srun, sbatch and salloc. */
#include "arguments.h"
#include "unit.h"

enum {
    MOST_WORDS = 16
};

/* The scan's results last as long as the process's own argv would. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}

static void check(const char *line, bool rewrite, const char *spec, const char *rewritten)
{
    char *argv[MOST_WORDS + 1] = {0}, *words = xstrdup(line);
    int argc = 0;
    for (char *rest = words; rest;)
        argv[argc++] = strsep(&rest, " ");
    const char *found = arguments_scan(argc, argv, strncmp(line, "srun ", 5) == 0, rewrite);
    assert_string_equal(found ? found : "(nothing)", spec ? spec : "(nothing)");

    struct buffer after;
    buffer_open(&after);
    for (int i = 0; i < argc; i++)
        fprintf(after.stream, "%s%s", i ? " " : "", argv[i]);
    assert_text(buffer_close(&after), rewritten ? rewritten : line);
    free(words);
}

UNIT_TEST(takes_our_values_out)
{
    check("srun --profile app", true, "default", "srun --jobprof=default app");
    check("srun --profile -n 2 app", true, "default", "srun --jobprof=default -n 2 app");
    check("srun --profile=sample,-gpu app", true, "sample,-gpu", "srun --jobprof=sample,-gpu app");
    check("srun --profile=energy,trace app", true, "trace", "srun --profile=energy app");
    check("srun --profile=install/x.yaml app", true, "install/x.yaml",
          "srun --jobprof=install/x.yaml app");
    check("salloc --profile", true, "default", "salloc --jobprof=default");
    check("srun a --profile : --profile b --profile", true, "default",
          "srun a --profile : --jobprof=default b --profile");
    check("sbatch a : --profile b", true, NULL, NULL);
    check("srun --profile=energy,all.yaml a", true, "all.yaml", "srun --profile=energy a");
    check("srun -n1 : --prof app", true, "default", "srun -n1 : --jobprof=default app");
}

UNIT_TEST(leaves_slurms_values_in)
{
    check("srun --profile=all app", true, "default", NULL);
    check("srun --profile task app", true, "default", NULL);
    check("srun --profile Energy,Task app", true, "default", NULL);
    check("srun --profile=none app", true, "none", NULL);
    check("srun --profile=energy app", true, NULL, NULL);
    check("srun --profile=tasks app", true, "default", NULL);
}

UNIT_TEST(the_last_request_wins)
{
    check("srun --profile=none --jobprof=mpi app", true, "mpi", NULL);
    check("srun --jobprof trace --profile=none app", true, "none", NULL);
}

UNIT_TEST(skips_the_values_of_other_options)
{
    check("srun -J --profile app", true, NULL, NULL);
    check("srun --job-name --profile app", true, NULL, NULL);
    check("srun -lN 2 --part debug --profile=all app", true, "default", NULL);
    check("srun -W 5 --wait 5 --profile=all app", true, "default", NULL);
    check("srun --runtime oci --profile app", true, "default",
          "srun --runtime oci --jobprof=default app");
    check("sbatch -W script --profile", true, NULL, NULL);
    check("sbatch --wait script --profile", true, NULL, NULL);
    check("srun --bcast app --profile", true, NULL, NULL);
    check("srun -K app --profile", true, NULL, NULL);
    check("srun --some-new-flag app --profile", true, NULL, NULL);
    check("srun -- app --profile", true, NULL, NULL);
}

UNIT_TEST(a_site_can_forbid_rewriting)
{
    check("srun --profile=mpi app", false, NULL, NULL);
    check("srun --profile all app", false, "default", NULL);
    check("srun --jobprof=mpi app", false, "mpi", NULL);
}

UNIT_TEST(never_touches_the_command)
{
    static const char *const options[] = {"-n 2",
                                          "-n2",
                                          "-l",
                                          "--exclusive",
                                          "--mem 1G",
                                          "--mem=1G",
                                          "-K",
                                          "--profile=mpi",
                                          "--profile task",
                                          "--profile",
                                          "-vvv",
                                          "--unheard-of",
                                          "--jobprof-dir x",
                                          "--bcast",
                                          "-O"};
    static const char *const arguments[] = {"--profile", "--profile=mpi", "--jobprof=none", "-n",
                                            "all"};
    for (int round = 0; round < 5000; round++) {
        char *argv[MOST_WORDS + 1] = {"srun"}, *before[MOST_WORDS], copies[4][32];
        int argc = 1;
        for (uint64_t i = random_below(5); i--;) {
            snprintf(copies[i], sizeof *copies, "%s", options[random_below(LENGTH_OF(options))]);
            for (char *rest = copies[i]; rest;)
                argv[argc++] = strsep(&rest, " ");
        }
        int command = argc;
        argv[argc++] = "./app";
        for (uint64_t i = random_below(4); i--;)
            argv[argc++] = (char *)arguments[random_below(LENGTH_OF(arguments))];
        memcpy(before, argv, sizeof before);

        const char *spec = arguments_scan(argc, argv, true, true);
        assert_memory_equal(argv + command, before + command, (argc - command) * sizeof *argv);
        assert_true(!spec || strcmp(spec, "none") != 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_our_values_out),
        cmocka_unit_test(leaves_slurms_values_in),
        cmocka_unit_test(the_last_request_wins),
        cmocka_unit_test(skips_the_values_of_other_options),
        cmocka_unit_test(a_site_can_forbid_rewriting),
        cmocka_unit_test(never_touches_the_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Specs, and requests on their way through the environment. */
#include "config/features.h"
#include "config/request.h"
#include "unit.h"

static void check_spec(const char *spec, const char *expected)
{
    bool enabled;
    unsigned features;
    struct error error;
    if (features_parse(spec, &enabled, &features, &error) < 0)
        assert_string_equal(error.text, expected);
    else
        assert_text(enabled ? features_text(features) : xstrdup("off"), expected);
}

UNIT_TEST(specs_change_the_default_features)
{
    check_spec("default", "mpi,regions,gpu");
    check_spec("sample,-gpu", "mpi,regions,sample");
    check_spec(" Trace , -MPI,", "regions,gpu,trace");
    check_spec("none", "off");
    check_spec("smaple", "unknown feature \"smaple\"; did you mean \"sample\"?");
    check_spec("zzz",
               "unknown feature \"zzz\"; the features are mpi,regions,gpu,sample,trace,roofline");
    check_spec("-none", "\"none\" is not a feature, so it cannot be removed");
}

UNIT_TEST(any_folder_survives_the_environment)
{
    for (int round = 0; round < 2000; round++) {
        char folder[64] = "/x";
        random_bytes(folder + 2, sizeof folder - 3);
        folder[strlen(folder) + 1] = '\0';
        folder[strlen(folder)] = 'x';
        struct request sent, received;
        struct error error;
        assert_int_equal(request_freeze(&sent, "trace", folder, NULL, false, &error), 0);
        char *line = request_encode(&sent);
        assert_null(strpbrk(line, " \n,'\"$"));
        assert_int_equal(request_decode(&received, line, &error), 0);
        assert_text(request_folder(&received, "7"), folder);
        assert_int_equal(received.features, DEFAULT_FEATURES | FEATURE_TRACE);
        free(line);
        request_destroy(&sent);
        request_destroy(&received);
    }
}

UNIT_TEST(a_step_inherits_what_it_does_not_say)
{
    const char *job =
        "enabled=1;features=1;folder=;submit_folder=/runs;nonce=n;from_a_later_release=1";
    struct request step;
    struct error error;
    assert_int_equal(request_freeze(&step, "-mpi", NULL, job, true, &error), 0);
    assert_int_equal(step.features, FEATURE_REGIONS | FEATURE_GPU);
    assert_text(request_folder(&step, "7"), "/runs/jobprof-7");
    request_destroy(&step);

    assert_int_equal(request_freeze(&step, NULL, "/elsewhere/", job, true, &error), 0);
    assert_int_equal(step.features, FEATURE_MPI);
    assert_text(request_folder(&step, "7"), "/elsewhere");
    request_destroy(&step);

    assert_int_equal(request_freeze(&step, NULL, NULL, "folder=%zz", true, &error), -1);
    request_destroy(&step);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(specs_change_the_default_features),
        cmocka_unit_test(any_folder_survives_the_environment),
        cmocka_unit_test(a_step_inherits_what_it_does_not_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

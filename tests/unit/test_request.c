/* Specs, requests on their way through the environment, and the site's policy on them. */
#include "config/file.h"
#include "config/output.h"
#include "config/policy.h"
#include "config/spec.h"
#include "unit.h"

#include <unistd.h>

static const struct step_facts some_step = {.job_id = "7",
                                            .job_name = "melt",
                                            .user = "ada",
                                            .home = "/home/ada",
                                            .account = "physics",
                                            .partition = "debug",
                                            .submit_folder = "/runs",
                                            .program = "lmp",
                                            .tasks = 4};

static void write_file(const char *name, const char *text)
{
    assert_int_equal(file_write(".", name, text, &(struct error){{0}}), 0);
}

static struct site site_of(const char *yaml)
{
    struct site site;
    write_file("site.yaml", yaml);
    site_load(&site, "site.yaml");
    if (site.is_broken)
        fail_msg("%s", site.fault.text);
    return site;
}

static char *frozen(const char *spec, const char *folder, const char *inherited, bool inside_job)
{
    struct request request;
    struct error error;
    if (request_freeze(&request, spec, folder, inherited, inside_job, &error) < 0)
        fail_msg("%s", error.text);
    char *line = request_encode(&request);
    request_destroy(&request);
    return line;
}

/* Takes over `line`, which may be NULL. */
static struct decision decided(const char *yaml, char *line, struct step_facts facts)
{
    struct site site = site_of(yaml);
    struct request request;
    struct decision decision;
    assert_int_equal(request_decode(&request, line, &(struct error){{0}}), 0);
    policy_decide(&site, &request, &facts, &decision);
    request_destroy(&request);
    site_destroy(&site);
    free(line);
    return decision;
}

static void check_setting(const struct decision *decision, const char *key, const char *value,
                          const char *source)
{
    const struct setting_row *row = settings_find(&decision->settings, key);
    assert_non_null(row);
    assert_string_equal(row->value, value);
    assert_string_equal(row->source, source);
}

static void check_spec(const char *text, const char *expected, const char *file)
{
    struct spec spec;
    struct error error;
    if (spec_parse(text, &spec, &error) < 0) {
        assert_string_equal(error.text, expected);
    } else {
        assert_text(feature_change_text(spec.features), expected);
        assert_string_equal(spec.file ? spec.file : "", file);
    }
    spec_destroy(&spec);
}

UNIT_TEST(a_spec_has_features_and_a_file)
{
    write_file("plain", "");
    write_file("mpi,a,b.yaml", "");
    write_file("mpi", "");
    check_spec("default", "", "");
    check_spec("mpi", "mpi", "");
    check_spec("sample,-gpu", "-gpu,sample", "");
    check_spec(" Trace , -MPI,", "-mpi,trace", "");
    check_spec("-mpi,mpi", "mpi", "");
    check_spec("none", "none", "");
    check_spec("trace,a b/job.yaml,-gpu", "-gpu,trace", "a b/job.yaml");
    check_spec("plain,trace", "trace", "plain");
    check_spec("mpi,a,b.yaml", "", "mpi,a,b.yaml");
    check_spec("smaple", "unknown feature \"smaple\"; did you mean \"sample\"?", "");
    check_spec("plain,smaple", "unknown feature \"smaple\"; did you mean \"sample\"?", "");
    check_spec("plain,mpi,smaple", "unknown feature \"smaple\"; did you mean \"sample\"?", "");
    check_spec("plain,b.yaml", "\"plain,b.yaml\": only one job file can be named", "");
    check_spec("zzz",
               "unknown feature \"zzz\"; the features are mpi,regions,gpu,sample,trace,roofline,io",
               "");
    check_spec("-none", "\"none\" is not a feature, so it cannot be removed", "");
}

UNIT_TEST(any_folder_survives_the_environment)
{
    for (int round = 0; round < 500; round++) {
        char folder[64] = "/x";
        random_bytes(folder + 2, sizeof folder - 3);
        folder[strlen(folder) + 1] = '\0';
        folder[strlen(folder)] = 'x';
        char *line = frozen("trace", folder, NULL, false);
        assert_null(strpbrk(line, " \n,'\"$"));
        struct decision decision = decided("", line, some_step);
        assert_string_equal(decision.folder, folder);
        check_setting(&decision, "profile", "mpi,regions,gpu,trace,io", "built-in, command line");
        decision_destroy(&decision);
    }
}

static void check_output(const char *pattern, struct step_facts facts, const char *expected)
{
    assert_int_equal(output_check(pattern, &(struct error){{0}}), 0);
    assert_text(output_expand(pattern, &facts), expected);
}

UNIT_TEST(fields_of_the_output_folder)
{
    struct step_facts facts = some_step;
    check_output("./out/%u/%x-%j/", facts, "/runs/out/ada/melt-7");
    check_output("~/p/100%%", facts, "/home/ada/p/100%");
    check_output("/p/%A_%a", facts, "/p/7_0");
    facts.array_id = "5";
    facts.array_index = "2";
    facts.job_name = "../up/\n%j";
    check_output("/p/%A_%a/%x", facts, "/p/5_2/_._up__%j");
    facts.job_name = "";
    check_output("/p/%x/q", facts, "/p/_/q");
    check_output("/p/%x/%j", (struct step_facts){0}, "/p/%x/%j");
}

UNIT_TEST(each_layer_overrides_those_before_it)
{
    const char *site =
        "defaults: {profile: -gpu, summary: no, output: /site, costly_ranks: 1}\n"
        "locked: {keep_rank_files: no, profile: mpi, metadata: {site: x}}\n"
        "caps: {limits: {journal: 8MiB, rank_files: 5000}, profile: 'mpi, sample'}\n";
    write_file("job.yaml", "profile: [sample, trace]\noutput: file\nkeep_rank_files: yes\n"
                           "costly_ranks: 2\nlimits: {journal: 64MiB}\nmetadata: {a: b, site: y}");
    struct decision d = decided(site, frozen("job.yaml,-mpi", "/line", NULL, false), some_step);
    check_setting(&d, "limits.region_depth", "200", "built-in");
    check_setting(&d, "limits.rank_files", "1024", "built-in");
    check_setting(&d, "summary", "false", "site.yaml:1");
    check_setting(&d, "costly_ranks", "2", "job.yaml:4");
    check_setting(&d, "metadata.a", "b", "job.yaml:6");
    check_setting(&d, "output", "/line", "command line");
    check_setting(&d, "keep_rank_files", "false", "locked at site.yaml:2");
    check_setting(&d, "metadata.site", "x", "locked at site.yaml:2");
    check_setting(&d, "limits.journal", "8MiB", "capped at site.yaml:3");
    assert_int_equal(settings_features(&d.settings), FEATURE_MPI | FEATURE_SAMPLE);
    assert_int_equal(d.notes.count, 4);
    decision_destroy(&d);
}

UNIT_TEST(a_step_inherits_what_it_does_not_say)
{
    write_file("job.yaml", "profile: trace\noutput: /file");
    write_file("step.yaml", "summary: no");
    write_file("off.yaml", "profile: none");
    char *job = frozen("job.yaml,-regions", NULL, NULL, false);
    char *off = frozen("off.yaml", NULL, NULL, false);
    write_file("job.yaml", "changed: meanwhile");

    struct decision d = decided("", frozen("-mpi", NULL, job, true), some_step);
    assert_string_equal(settings_text(&d.settings, KEY_PROFILE), "-mpi,regions,gpu,trace,io");
    assert_string_equal(d.folder, "/file");
    decision_destroy(&d);
    d = decided("", frozen("step.yaml", NULL, job, true), some_step);
    check_setting(&d, "summary", "false", "step.yaml:1");
    assert_string_equal(d.folder, "/file");
    decision_destroy(&d);
    d = decided("", frozen("default", NULL, job, false), some_step);
    check_setting(&d, "output", "jobprof-%j", "built-in");
    decision_destroy(&d);

    const char *const specs[] = {NULL, "default", "step.yaml"};
    for (size_t i = 0; i < LENGTH_OF(specs); i++) {
        d = decided("", frozen(specs[i], NULL, off, true), some_step);
        assert_int_equal(d.profiled, specs[i] != NULL);
        decision_destroy(&d);
    }
    free(job);
    free(off);
}

UNIT_TEST(a_request_from_another_release_or_a_garbled_one)
{
    struct request request;
    struct error error;
    const char *later = "key=submit_folder;value=/runs+key=file.novelty;value=1;more=2"
                        "+key=file.spool;value=/mine";
    assert_int_equal(request_decode(&request, later, &error), 0);
    assert_int_equal(request.rows.count, 1);
    request_destroy(&request);
    const char *const garbled[] = {"", "key=%zz", "key=file.summary;value=true",
                                   "key=submit_folder;value=/+key=file.summary;value=maybe"};
    for (size_t i = 0; i < LENGTH_OF(garbled); i++) {
        assert_int_equal(request_decode(&request, garbled[i], &error), -1);
        request_destroy(&request);
    }
}

static void check_rule(const char *rule, const char *spec, const char *reason)
{
    char *yaml = xformat("automatic: {enabled: true, %s}", rule);
    struct decision d = decided(yaml, spec ? frozen(spec, NULL, NULL, false) : NULL, some_step);
    assert_int_equal(d.profiled, reason == NULL);
    if (reason && !strstr(d.reason, reason))
        fail_msg("%s", d.reason);
    decision_destroy(&d);
    free(yaml);
}

UNIT_TEST(rules_choose_among_steps_that_did_not_ask)
{
    check_rule("", NULL, NULL);
    check_rule("include: {users: [a*], accounts: physics, partitions: 'x, debug', tasks: 2-}", NULL,
               NULL);
    check_rule("include: {users: [bob]}", NULL,
               "the user \"ada\" is not in automatic.include.users");
    check_rule("include: {users: a*}, exclude: {users: ada}", NULL, "in automatic.exclude.users");
    check_rule("exclude: {accounts: phys*}", NULL, "the account");
    check_rule("exclude: {partitions: debug}", NULL, "the partition");
    check_rule("exclude: {executables: l?p}", NULL, "the program");
    check_rule("include: {executables: vasp}", NULL, "the program");
    check_rule("include: {tasks: 5-}", NULL, "the task count \"4\" is not in");
    check_rule("exclude: {tasks: 1-4}", NULL, "the task count \"4\" is in");
    check_rule("fraction: 0", NULL, "outside the 0%");
    check_rule("fraction: 0, exclude: {users: ada}", "default", NULL);
    check_rule("", "none", "it asked for no profile");
    check_rule("allow_opt_out: no", "none", NULL);
}

UNIT_TEST(automatic_profiles_take_no_costly_default)
{
    struct decision d = decided("defaults: {profile: sample, summary: yes, output: /p/%u}\n"
                                "automatic: {enabled: on, settings: {profile: -regions}}",
                                NULL, some_step);
    assert_int_equal(settings_features(&d.settings), FEATURE_MPI | FEATURE_IO);
    assert_false(settings_flag(&d.settings, KEY_IO_PATHS));
    assert_false(settings_flag(&d.settings, KEY_SUMMARY));
    assert_string_equal(d.folder, "/p/ada");
    decision_destroy(&d);
}

UNIT_TEST(a_larger_fraction_only_adds_jobs)
{
    struct site tenth = site_of("automatic: {enabled: true, fraction: 10%}");
    struct site half = site_of("automatic: {enabled: true, fraction: .5}");
    struct request nobody = {NO_SETTINGS};
    int in_tenth = 0, in_half = 0;
    for (int job = 100000; job < 104000; job++) {
        struct decision few, more;
        char id[16];
        snprintf(id, sizeof id, "%d", job);
        policy_decide(&tenth, &nobody, &(struct step_facts){.job_id = id}, &few);
        policy_decide(&half, &nobody, &(struct step_facts){.job_id = id}, &more);
        assert_true(more.profiled || !few.profiled);
        in_tenth += few.profiled;
        in_half += more.profiled;
        decision_destroy(&few);
        decision_destroy(&more);
    }
    assert_in_range(in_tenth, 340, 460);
    assert_in_range(in_half, 1900, 2100);
    site_destroy(&tenth);
    site_destroy(&half);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spec_has_features_and_a_file),
        cmocka_unit_test(any_folder_survives_the_environment),
        cmocka_unit_test(fields_of_the_output_folder),
        cmocka_unit_test(each_layer_overrides_those_before_it),
        cmocka_unit_test(a_step_inherits_what_it_does_not_say),
        cmocka_unit_test(a_request_from_another_release_or_a_garbled_one),
        cmocka_unit_test(rules_choose_among_steps_that_did_not_ask),
        cmocka_unit_test(automatic_profiles_take_no_costly_default),
        cmocka_unit_test(a_larger_fraction_only_adds_jobs),
    };
    const char *folder = scratch_folder();
    int failures = chdir(folder) < 0 ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
    folder_remove(folder);
    return failures;
}

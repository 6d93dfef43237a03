/* `jobprof diff` */
#include "diff/print.h"

#include "analysis/step_choice.h"
#include "cli/commands.h"
#include "config/quantity.h"
#include "launch/reading.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const format_names[] = {"text", "json", "csv"};
static diff_printer *const printers[] = {diff_text, diff_json, diff_csv};

struct call {
    size_t format, top;
    enum scaling scaling;
    struct names steps;
    struct check_rules rules; /* its limit is NaN without --fail-above */
};

static int add_guard(struct check_rules *rules, const char *text, struct error *error)
{
    rules->guards = xreallocarray(rules->guards, rules->guard_count + 1, sizeof *rules->guards);
    return guard_parse(text, &rules->guards[rules->guard_count++], error);
}

/* A bare 5 would be 500%, and let everything pass. */
static int read_limit(const char *text, double *limit)
{
    return text_ends_with(text, "%")
               ? quantity_parse(QUANTITY_FRACTION, text, limit, &(struct error){{0}})
               : -1;
}

/* Returns 0, or the exit status. */
static int take_option(struct call *call, int option)
{
    struct error error;
    if (option == 'f')
        call->format =
            option_choice(&diff_command, "--format", optarg, format_names, LENGTH_OF(format_names));
    if (option == 't')
        call->top = option_top(&diff_command, optarg);
    if (option == 's')
        names_add(&call->steps, xstrdup(optarg));
    if (option == 'c') {
        call->scaling = option_choice(&diff_command, "--scaling", optarg, scaling_labels,
                                      LENGTH_OF(scaling_labels));
        call->rules.scaling_was_chosen = true;
    }
    if (option == 'a' && read_limit(optarg, &call->rules.limit) < 0)
        return wrong_call(&diff_command, "--fail-above: \"%s\" is not a percentage, such as 5%%",
                          optarg);
    if (option == 'g' && add_guard(&call->rules, optarg, &error) < 0)
        return wrong_call(&diff_command, "--guard: %s", error.text);
    if (option == 'n' &&
        quantity_parse(QUANTITY_FINE_DURATION, optarg, &call->rules.noise_s, &error) < 0)
        return wrong_call(&diff_command, "--noise: %s", error.text);
    return 0;
}

/* Likewise. */
static int read_call(int argc, char **argv, struct call *call)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"top", required_argument, NULL, 't'},
                                            {"step", required_argument, NULL, 's'},
                                            {"scaling", required_argument, NULL, 'c'},
                                            {"fail-above", required_argument, NULL, 'a'},
                                            {"guard", required_argument, NULL, 'g'},
                                            {"noise", required_argument, NULL, 'n'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = next_option(&diff_command, argc, argv, ":h", options)) != -1;)
        if (take_option(call, option))
            return EXIT_WRONG_CALL;
    if (argc - optind != SIDES)
        return wrong_call(&diff_command, "name two profiles: the baseline, and then the new run");
    if (isnan(call->rules.limit) && (call->rules.guard_count || !isnan(call->rules.noise_s)))
        return wrong_call(&diff_command, "%s tests nothing without --fail-above",
                          call->rules.guard_count ? "--guard" : "--noise");
    if (!call->rules.guard_count)
        add_guard(&call->rules, "elapsed", &(struct error){{0}});
    return 0;
}

/* A lone id is one of A's, and stands for the pair that its step is in anyway. */
static int choose_pair(const struct job runs[SIDES], char *choice, const struct step_pair *usual,
                       struct step_pair *pair, struct error *error)
{
    const char *id_a = strsep(&choice, ":"), *id_b = choice;
    const struct profile *a = step_choose(&runs[SIDE_A], id_a, side_name(SIDE_A), error);
    if (!a)
        return -1;
    *pair = usual[a - runs[SIDE_A].steps];
    if (id_b)
        *pair = (struct step_pair){{a, step_choose(&runs[SIDE_B], id_b, side_name(SIDE_B), error)},
                                   "choice"};
    return id_b && !pair_is_whole(pair) ? -1 : 0;
}

static int add_steps(struct job_diff *diff, const struct job runs[SIDES],
                     const struct names *choices, struct error *error)
{
    size_t count;
    struct step_pair pair, *usual = pair_steps(&runs[SIDE_A], &runs[SIDE_B], &count);
    int result = 0;
    for (size_t i = 0; result == 0 && i < choices->count; i++)
        if ((result = choose_pair(runs, choices->items[i], usual, &pair, error)) == 0)
            job_diff_add(diff, &pair, 1);
    if (choices->count) /* the user wants no others */
        diff->lacks_steps[SIDE_A] = diff->lacks_steps[SIDE_B] = false;
    else
        job_diff_add(diff, usual, count);
    free(usual);
    return result;
}

/* Returns the exit status. */
static int show(const struct call *call, const struct job_diff *diff)
{
    diff_printer *print = printers[call->format];
    if (print == diff_csv && diff->unpaired_count)
        tell_user("%zu step%s without a partner left out; --format text names them",
                  diff->unpaired_count, plural((int64_t)diff->unpaired_count));
    if (isnan(call->rules.limit)) {
        print(stdout, diff, NULL, call->top);
        if (!diff->step_count)
            tell_user("no step of A could be paired with one of B");
        return diff->step_count ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    struct check check;
    check_create(diff, &call->rules, &check);
    print(stdout, diff, &check, call->top);
    bool passed = check.verdict == VERDICT_PASSED;
    /* The data goes to a file, and a build's log should still say why it failed. */
    if (print != diff_text && !passed)
        diff_print_verdict(stderr, diff, &check, call->top);
    check_destroy(&check);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int compare(const struct call *call, char **arguments)
{
    struct job runs[SIDES] = {0};
    struct job_diff diff = {.scaling = call->scaling};
    struct error error;
    int status = EXIT_SUCCESS;
    for (enum side side = 0; status == EXIT_SUCCESS && side < SIDES; side++) {
        diff.paths[side] = arguments[side];
        if (profile_read(arguments[side], &runs[side], &diff.lacks_steps[side], &error) < 0) {
            tell_user("%s", error.text);
            status = EXIT_FAILURE;
        }
    }
    if (status == EXIT_SUCCESS)
        status = add_steps(&diff, runs, &call->steps, &error) < 0
                     ? wrong_call(&diff_command, "--step: %s", error.text)
                     : show(call, &diff);
    job_diff_destroy(&diff);
    for (enum side side = 0; side < SIDES; side++)
        job_destroy(&runs[side]);
    return status;
}

static int run(int argc, char **argv)
{
    struct call call = {.rules = {.limit = NAN, .noise_s = NAN}};
    int status = read_call(argc, argv, &call);
    if (status == 0)
        status = compare(&call, argv + optind);
    names_destroy(&call.steps);
    free(call.rules.guards);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "[OPTION...] A B",
    .purpose = "show what got slower from one profile to another",
    .details =
        "Compares the profile B with the baseline A. Each is a folder, a profile.h5 or a job's "
        "id.\n\n"
        "  --format FORMAT       text (the default), json or csv\n"
        "  --top N               the N slower and the N faster rows of each table, or all\n"
        "  --step ID_A[:ID_B]    only this step of A, with its partner or that step of B; "
        "repeatable\n"
        "  --scaling KIND        if the ranks differ: strong (the default) for the same problem, "
        "or\n"
        "                        weak for the same work on each rank\n"
        "  --fail-above PERCENT  exit with 1 if a guarded time grew by more, as in 5%, or if it\n"
        "                        cannot be tested, as when a run did not finish\n"
        "  --guard WHAT          elapsed (the default), window, region[:PATTERN], mpi[:PATTERN],\n"
        "                        kernel[:PATTERN] or function[:PATTERN]; repeatable\n"
        "  --noise TIME          growth that never fails (default: 10ms, and for any but the "
        "first\n"
        "                        two, 1% of the elapsed time if that is more)\n",
    .run = run,
};

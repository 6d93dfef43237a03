/* `jobprof export` */
#include "analysis/step_choice.h"
#include "cli/commands.h"
#include "config/quantity.h"
#include "config/values.h"
#include "export/format.h"
#include "util/user.h"

#include <math.h>
#include <stdlib.h>

struct call {
    const char *format, *output, *step, *ranks, *from, *to;
    bool mean;
};

static struct call read_options(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"step", required_argument, NULL, 's'},
                                            {"ranks", required_argument, NULL, 'r'},
                                            {"from", required_argument, NULL, 'b'},
                                            {"to", required_argument, NULL, 'e'},
                                            {"mean", no_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct call call = {.ranks = "all"};
    for (int option; (option = next_option(&export_command, argc, argv, ":ho:", options)) != -1;) {
        if (option == 'm') {
            call.mean = true;
            continue;
        }
        const char **value = option == 'f'   ? &call.format
                             : option == 'o' ? &call.output
                             : option == 's' ? &call.step
                             : option == 'r' ? &call.ranks
                             : option == 'b' ? &call.from
                                             : &call.to;
        *value = optarg;
    }
    return call;
}

/* Leaves `*time_ns` alone if the option was not given. */
static int read_time(const char *text, int64_t *time_ns, struct error *error)
{
    double seconds;
    if (text && quantity_parse(QUANTITY_FINE_DURATION, text, &seconds, error) < 0)
        return -1;
    if (text)
        *time_ns = llround(seconds * 1e6) * 1000;
    return 0;
}

static int choose_step(struct export_request *request, struct error *error)
{
    const struct export_input *input = request->input;
    if (!request->step_id)
        return 0;
    const struct profile *step =
        step_choose(&input->gather.job, request->step_id, input->path, error);
    if (step)
        request->step_id = profile_launch(step)->step_id;
    return step ? 0 : -1;
}

static int write_export(const struct export_format *format, const struct export_request *request,
                        const char *path, struct error *error)
{
    if (export_input_claims(request->input, path))
        return fail(error,
                    "%s would replace a file of a profile, or pass for one; give -o another name",
                    path);
    return export_write(format, request, path, true, error);
}

static int export_profile(const struct export_format *format, struct export_request request,
                          const char *argument, const char *destination)
{
    struct export_input input = {0};
    struct error error;
    request.input = &input;
    ignore_write_signals();
    char *output = user_expand_home(destination);
    int result = export_input_open(&input, argument, &error);
    if (result == 0)
        result = choose_step(&request, &error);
    if (result == 0)
        result = write_export(format, &request, output, &error);
    if (result < 0)
        tell_user("%s", error.text);
    export_input_destroy(&input);
    free(output);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    struct call call = read_options(argc, argv);
    struct export_request request = {.step_id = call.step,
                                     .to_ns = INT64_MAX,
                                     .has_time_range = call.from || call.to,
                                     .wants_mean = call.mean};
    struct error error;
    const struct export_format *format = export_format_find(call.format, &error);
    if (!format)
        return wrong_call(&export_command, "%s", error.text);
    if (!call.output || !*call.output)
        return wrong_call(&export_command, "name the file to write with -o");
    if (argc - optind != 1)
        return wrong_call(&export_command,
                          "name one profile: its job id, its folder, or its profile.h5");
    if (read_time(call.from, &request.from_ns, &error) < 0)
        return wrong_call(&export_command, "--from: %s", error.text);
    if (read_time(call.to, &request.to_ns, &error) < 0)
        return wrong_call(&export_command, "--to: %s", error.text);
    if (request.to_ns <= request.from_ns)
        return wrong_call(&export_command, "--to %s is not after --from %s", call.to,
                          call.from ? call.from : "0");
    char *ranks = value_normalise(&keys[KEY_COSTLY_RANKS], call.ranks, &error);
    if (!ranks)
        return wrong_call(&export_command, "--ranks: %s", error.text);
    request.ranks = ranks;

    int status = format->check(&request, call.output, &error) < 0
                     ? wrong_call(&export_command, "%s", error.text)
                     : export_profile(format, request, argv[optind], call.output);
    free(ranks);
    return status;
}

const struct command export_command = {
    .name = "export",
    .arguments = "--format FORMAT -o FILE [OPTION...] PATH",
    .purpose = "write a profile's timeline, call tree or samples for another tool",
    .details =
        "PATH is a job id, a job's or a step's folder, a profile.h5 or a step.h5, or one rank or\n"
        "node file. A timeline needs a job that ran with --profile=trace, and its rank files.\n\n"
        "  --format FORMAT  perfetto  the timeline, for https://ui.perfetto.dev\n"
        "                   chrome    the same in Chrome's larger JSON form\n"
        "                   otf2      the same as a folder, for Vampir and Scalasca\n"
        "                   hatchet   each rank's call tree, for Hatchet and Thicket\n"
        "                   folded    call paths, for flamegraph.pl and speedscope\n"
        "                   pprof     the same with their lines, for pprof\n"
        "  -o FILE          the file to write; - is the standard output\n"
        "  --step ID        only this step\n"
        "  --ranks LIST     only these ranks of each step: 0-3,7 or 0-1023:64\n"
        "  --from TIME      of a timeline, only from this long after its start: 250ms, 90s, 5min\n"
        "  --to TIME        and only until then\n"
        "  --mean           of a call tree, the mean over ranks in place of each rank's figures\n",
    .run = run,
};

/* `jobprof roofline` */
#include "analysis/step_choice.h"
#include "cli/commands.h"
#include "export/output.h"
#include "launch/reading.h"
#include "merge/filter.h"
#include "sources/roofline/summary.h"
#include "sources/roofline/tables.h"
#include "sources/roofline/views.h"
#include "sources/samples/tables.h"
#include "util/alloc.h"
#include "util/module.h"
#include "util/text.h"
#include "util/user.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_BOUNDS_TOLD = 10
};

struct call {
    struct chart_options chart;
    bool has_precision;
    bool wants[PICTURE_PNG + 1];
    const char *name, *step, *times;
    struct filter filter;
};

static double option_number(const char *option, const char *value, double least, double most)
{
    char *end;
    double number = strtod(value, &end);
    if (end == value || *end || !(number >= least && number <= most))
        exit(wrong_call(&roofline_command, "%s: \"%s\" is not a number from %g to %g", option,
                        value, least, most));
    return number;
}

static void read_option(struct call *call, int option)
{
    static const char *const modes[] = {"overview", "top-loops", "all"}, *const precisions[] = {
                                                                             "SP", "DP", "all"};
    if (option == 'm')
        call->chart.mode =
            option_choice(&roofline_command, "--mode", optarg, modes, LENGTH_OF(modes));
    else if (option == 'p')
        call->chart.precision = option_choice(&roofline_command, "--precision", optarg, precisions,
                                              LENGTH_OF(precisions));
    else if (option == 't')
        call->chart.least_incidence = option_number("--th", optarg, 0, 100) / 100;
    else if (option == 'c')
        call->chart.scale = option_number("--scale", optarg, 1e-6, 1e6);
    else if (option == 'S' || option == 'P')
        call->wants[option == 'S' ? PICTURE_SVG : PICTURE_PNG] = true;
    else if (!*optarg)
        exit(wrong_call(&roofline_command, "--name, --step, --region and --times cannot be empty"));
    else if (option == 'r')
        names_add(&call->filter.regions, xstrdup(optarg));
    else
        *(option == 'n' ? &call->name : option == 's' ? &call->step : &call->times) = optarg;
    call->has_precision |= option == 'p';
}

static void read_options(int argc, char **argv, struct call *call)
{
    static const struct option options[] = {
        {"mode", required_argument, NULL, 'm'},  {"th", required_argument, NULL, 't'},
        {"scale", required_argument, NULL, 'c'}, {"precision", required_argument, NULL, 'p'},
        {"name", required_argument, NULL, 'n'},  {"svg", no_argument, NULL, 'S'},
        {"png", no_argument, NULL, 'P'},         {"region", required_argument, NULL, 'r'},
        {"step", required_argument, NULL, 's'},  {"times", required_argument, NULL, 'T'},
        {"help", no_argument, NULL, 'h'},        {0}};
    for (int option; (option = next_option(&roofline_command, argc, argv, ":h", options)) != -1;)
        read_option(call, option);
}

static double counted_weight(const struct profile *step)
{
    double flops = step_has_roofline(step) ? 1 : 0;
    FOR_EACH_ROW (const struct work_row, row, work_table(step))
        flops += work_flops(&row->figures);
    FOR_EACH_ROW (const struct declared_row, row, declared_table(step))
        flops += row->flops.value;
    return flops;
}

/* An exact run's own samples would bring back the times that are to be replaced. */
static double sampled_weight(const struct profile *step)
{
    const struct call_paths *tables = call_paths_in(step);
    double time_s = 0;
    FOR_EACH_ROW (const struct path_row, row, &tables->paths)
        if (!symbol_is_timed(symbol_at(tables, row->key.symbol)->key.kind))
            time_s += row->totals.self.sum;
    return work_table(step)->count ? time_s * 1e-9 : time_s;
}

static const struct profile *heaviest_step(const struct job *job,
                                           double (*weigh)(const struct profile *))
{
    const struct profile *heaviest = NULL;
    for (const struct profile *step = job->steps; step < END_OF(job->steps, job->step_count);
         step++)
        if (weigh(step) > (heaviest ? weigh(heaviest) : 0))
            heaviest = step;
    return heaviest;
}

static const struct profile *read_counted(const struct call *call, const char *path,
                                          struct job *job, struct error *error)
{
    if (profile_read(path, job, &(bool){false}, error) < 0)
        return NULL;
    const struct profile *step = call->step ? step_choose(job, call->step, path, error) : NULL;
    if (call->step && !step)
        return NULL;
    char *step_id = step ? xstrdup(profile_launch(step)->step_id) : NULL;
    int result = job_filter(job, &(struct filter){step_id, NULL, call->filter.regions}, error);
    free(step_id);
    step = result < 0 ? NULL : heaviest_step(job, counted_weight);
    if (result == 0 && !step)
        error_set(
            error,
            "%s has no counted or declared work%s; run the job with --profile=roofline, or see "
            "the warnings of `jobprof report`",
            path, call->step || call->filter.regions.count ? " in what was selected" : "");
    return step;
}

static const struct profile *read_timed(const struct call *call, const struct profile *counted,
                                        struct job *job, struct error *error)
{
    if (profile_read(call->times, job, &(bool){false}, error) < 0 ||
        job_filter(job, &call->filter, error) < 0)
        return NULL;
    const struct profile *step = heaviest_step(job, sampled_weight);
    if (!step)
        error_set(error, "--times: %s has no samples; run the job with --profile=sample",
                  call->times);
    else if (strcmp(profile_launch(step)->launch_id, profile_launch(counted)->launch_id) == 0)
        error_set(error, "--times: %s is the counted run itself; name one with --profile=sample",
                  call->times);
    else if (profile_launch(step)->ranks != profile_launch(counted)->ranks)
        error_set(
            error, "--times: %s has %d ranks, and the counted run %d; both must do the same work",
            call->times, (int)profile_launch(step)->ranks, (int)profile_launch(counted)->ranks);
    else
        return step;
    return NULL;
}

static const struct painter *load_painter(struct error *error)
{
    const char *reason;
    const struct painter *painter = module_symbol(PAINTER_MODULE, PAINTER_SYMBOL,
                                                  "this jobprof was built without cairo", &reason);
    if (!painter)
        error_set(error, "cannot draw the plot: %s; report.html has it too", reason);
    return painter;
}

static void write_bytes(void *output, const void *bytes, size_t size)
{
    output_bytes(output, bytes, size);
}

/* Adds the file's name to `written`. */
static int open_file(struct output *output, const char *name, const char *suffix,
                     struct names *written, struct error *error)
{
    char *stem = user_expand_home(name);
    names_add(written, xformat("%s.%s", stem, suffix));
    free(stem);
    return output_open(output, written->items[written->count - 1], true, error);
}

static int write_json(const struct call *call, const struct analysis *a, const struct chart *chart,
                      struct names *written, struct error *error)
{
    struct output output;
    if (open_file(&output, call->name, "json", written, error) < 0)
        return -1;
    json_t *object = json_of_chart(a, chart);
    char *text = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    output_text(&output, text ? text : "");
    output_text(&output, "\n");
    free(text);
    json_decref(object);
    return output_commit(&output, error);
}

static int write_picture(const struct painter *painter, const struct drawing *drawing,
                         enum picture_format format, const char *name, struct names *written,
                         struct error *error)
{
    static const char *const suffixes[] = {"pdf", "svg", "png"};
    struct output output;
    if (open_file(&output, name, suffixes[format], written, error) < 0)
        return -1;
    const char *failure = painter->paint(drawing, format, write_bytes, &output);
    if (!failure)
        return output_commit(&output, error);
    output_abandon(&output);
    return fail(error, "cannot draw %s: %s", written->items[written->count - 1], failure);
}

static int write_pictures(const struct call *call, const struct analysis *a,
                          const struct chart *chart, struct names *written, struct error *error)
{
    const struct painter *painter = load_painter(error);
    if (!painter)
        return -1;
    const char *regions = a->step->selection.regions;
    char *title = xformat("%s%s%s: job %s, step %s", a->launch->executable, regions ? " in " : "",
                          regions ? regions : "", a->launch->job_id, a->launch->step_id);
    struct drawing drawing;
    chart_draw(chart, title, painter->measure, &drawing);
    int result = 0;
    for (enum picture_format format = PICTURE_PDF; result == 0 && format <= PICTURE_PNG; format++)
        if (call->wants[format])
            result = write_picture(painter, &drawing, format, call->name, written, error);
    drawing_destroy(&drawing);
    free(title);
    return result;
}

static void tell_gaps(const struct chart *chart)
{
    const struct roofline *r = chart->roofline;
    if (!chart->roof_count)
        tell_user("the profile has no roofs; they are measured by jobs with --profile=roofline");
    if (!chart->point_count)
        tell_user("the plot has no point: no loop with FLOPs ran for long enough, or reaches --th");
    if (chart->left_out)
        tell_user("%zu more points were left out; raise --th", chart->left_out);
    if (r->is_exact && !r->is_joined && (r->overview.doubts & DOUBT_DISTORTED))
        tell_user(
            "the times include the cost of counting; give --times a run with --profile=sample");
}

static int plot(struct call *call, const struct profile *step, const struct profile *timed,
                struct error *error)
{
    struct analysis a = {step, profile_launch(step)};
    struct roofline roofline, *r = &roofline;
    struct chart chart;
    struct names written = {0};
    roofline_create(step, timed, r);
    if (!call->has_precision)
        call->chart.precision = r->overview.precision;
    chart_create(r, call->chart, &chart);
    int result =
        timed && !r->is_joined
            ? fail(error, "--times: %s has samples in none of the counted functions", call->times)
        : write_json(call, &a, &chart, &written, error) < 0
            ? -1
            : write_pictures(call, &a, &chart, &written, error);
    if (result == 0) {
        char *list = names_join(&written, ", ");
        print_roofline_answer(stdout, r, MOST_BOUNDS_TOLD);
        fflush(stdout);
        tell_gaps(&chart);
        tell_user("wrote step %s to %s", a.launch->step_id, list);
        free(list);
    }
    names_destroy(&written);
    chart_destroy(&chart);
    roofline_destroy(r);
    return result;
}

static int run(int argc, char **argv)
{
    struct call call = {{CHART_OVERVIEW, 0, 1, .most_points = MOST_CHART_POINTS},
                        .wants = {[PICTURE_PDF] = true},
                        .name = "roofline"};
    read_options(argc, argv, &call);
    if (argc - optind != 1)
        exit(wrong_call(&roofline_command,
                        "name one profile: its folder, its profile.h5, or its job's id"));
    ignore_write_signals();
    struct job counted_job = {0}, timed_job = {0};
    struct error error;
    const struct profile *step = read_counted(&call, argv[optind], &counted_job, &error);
    const struct profile *timed =
        step && call.times ? read_timed(&call, step, &timed_job, &error) : NULL;
    int result = !step || (call.times && !timed) ? -1 : plot(&call, step, timed, &error);
    if (result < 0)
        tell_user("%s", error.text);
    job_destroy(&timed_job);
    job_destroy(&counted_job);
    names_destroy(&call.filter.regions);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command roofline_command = {
    .name = "roofline",
    .arguments = "[OPTION...] PATH",
    .purpose = "plot a job's loops against the node's peak FLOP rates and bandwidths",
    .details =
        "PATH is the id, the folder or the profile.h5 of a job that ran with --profile=roofline, "
        "or\n"
        "whose regions declare their work. It writes NAME.pdf and NAME.json.\n\n"
        "  --mode MODE       overview   one point for the program (the default)\n"
        "                    top-loops  loops within ten times of the longest, and declared work\n"
        "                    all        both\n"
        "  --th PERCENT      only loops with at least this share of the time\n"
        "  --scale N         divide the roofs by N\n"
        "  --precision WORD  the compute roofs: SP, DP or all (default: as most FLOPs are)\n"
        "  --name NAME       of the files (default: roofline)\n"
        "  --svg, --png      write these too\n"
        "  --region PATTERN  only what ran inside such regions; may be repeated\n"
        "  --step ID         this step (default: the one with most FLOPs)\n"
        "  --times PATH      take the times from this run of the same work with --profile=sample,\n"
        "                    for a job that was counted with roofline.exact\n",
    .run = run,
};

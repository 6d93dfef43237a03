/* Hatchet's input, in the form that it reads with GraphFrame.from_caliper: a list of nodes, and a
 * row of figures for each node and rank. docs/tables.md describes it.
 *
 * Hatchet fills in zeros for any row that is absent, up to the highest rank. So every row is
 * written, with nulls for what was not measured, and a choice of ranks is numbered from 0. */
#include "analysis/rank_figures.h"
#include "export/format.h"
#include "export/hatchet/graph.h"
#include "export/hatchet/rows.h"
#include "journal/filters.h"
#include "util/text.h"
#include "util/units.h"

#include <stdlib.h>

struct hatchet {
    const struct export_request *request;
    struct hatchet_step *steps;
    size_t step_count;
    struct hatchet_rows rows;
};

static const struct profile *step_at(const struct hatchet *h, size_t index)
{
    return h->steps[index].analysis.step;
}

static void choose_steps(struct hatchet *h)
{
    const struct job *job = &h->request->input->gather.job;
    h->rows.has_file_metrics = h->request->wants_file_metrics;
    h->steps = xcalloc(job->step_count, sizeof *h->steps);
    for (size_t i = 0; i < job->step_count; i++) {
        if (!export_wants_step(h->request, &job->steps[i]))
            continue;
        struct analysis *a = &h->steps[h->step_count++].analysis;
        analysis_create(&job->steps[i], a);
        h->rows.has_gpu |= a->has_device_work;
    }
}

static bool has_any_rank(const struct hatchet *h)
{
    for (size_t i = 0; i < h->step_count; i++)
        FOR_EACH_ROW (const struct rank_row, rank, &step_at(h, i)->ranks)
            if (rank->instrumented && ranges_contain(h->request->ranks, rank->rank))
                return true;
    return false;
}

/* Leaves the choice empty for an export of means. */
static int choose_ranks(struct hatchet *h, struct error *error)
{
    const struct export_request *request = h->request;
    const struct export_input *input = request->input;

    int64_t launched = 0;
    for (size_t i = 0; i < h->step_count; i++) {
        const struct launch_row *launch = h->steps[i].analysis.launch;
        launched = launch->ranks > launched ? launch->ranks : launched;
    }
    for (int64_t rank = 0; !request->wants_mean && rank < launched; rank++)
        if (ranges_contain(request->ranks, rank) &&
            (!input->is_rank_file || step_find_rank(step_at(h, 0), rank)))
            rank_set_add(&h->rows.ranks, rank);
    if (export_chooses_ranks(request) && !h->rows.ranks.count)
        return export_explain_no_rank(request, launched, error);
    if (!has_any_rank(h))
        return fail(error, "%s: these ranks are missing or were not instrumented", input->path);
    return 0;
}

static void write_metadata(const struct hatchet *h, struct output *output)
{
    metadata_write_job(output, h->steps[0].analysis.launch, h->rows.ranks.count > 0);
    for (size_t i = 0; i < h->step_count; i++) {
        const struct analysis *a = &h->steps[i].analysis;
        char *prefix = h->step_count > 1 ? xformat("step-%s.", a->launch->step_id) : xstrdup("");
        metadata_write_step(output, a, prefix, !h->request->input->is_rank_file);
        free(prefix);
    }
}

/* One step's root has no number, so that it lines up with that of any other run. */
static void write_nodes(struct hatchet *h, struct output *output)
{
    struct node_list nodes = {output};
    output_text(output, "\"nodes\":[");
    for (size_t i = 0; i < h->step_count; i++) {
        const struct analysis *a = &h->steps[i].analysis;
        char *root = h->step_count > 1 ? xformat("step %s", a->launch->step_id) : xstrdup("step");
        h->steps[i].numbers = nodes_add_tree(&nodes, a, root);
        free(root);
    }
    rows_add_texts(&h->rows, h->steps, h->step_count, &nodes);
    output_text(output, "],\n");
}

static void tell_gaps(const struct hatchet *h, const struct profile *step)
{
    const struct launch_row *launch = profile_launch(step);
    struct rank_set lacking[2] = {0};
    static const char *const causes[] = {"missing from the profile", "not instrumented"};
    for (int64_t rank = 0; rank < launch->ranks; rank++) {
        const struct rank_row *row = step_find_rank(step, rank);
        bool lacks = row ? !row->instrumented : !h->request->input->is_rank_file;
        if (lacks && ranges_contain(h->request->ranks, rank))
            rank_set_add(&lacking[row != NULL], rank);
    }
    for (size_t i = 0; i < LENGTH_OF(lacking); i++) {
        char *who = rank_set_text(&lacking[i]);
        if (lacking[i].count)
            tell_user("step %s, %s: %s, so %s", launch->step_id, who, causes[i],
                      h->rows.ranks.count ? "NaN in every row" : "left out of the means");
        free(who);
        free(lacking[i].ranks);
    }
}

static char *describe(const struct hatchet *h)
{
    int64_t nodes = 0, ranks = (int64_t)h->rows.ranks.count;
    for (size_t i = 0; i < h->step_count; i++)
        nodes += (int64_t)nested_count(step_at(h, i));
    struct buffer buffer;
    FILE *out = buffer_open(&buffer);
    fprintf(out, "%sa call tree of %s node%s", ranks ? "" : "means over ranks for ",
            figure_count(nodes).text, plural(nodes));
    if (h->step_count > 1)
        fprintf(out, " in %s steps", figure_count((int64_t)h->step_count).text);
    if (ranks)
        fprintf(out, " for %s rank%s", figure_count(ranks).text, plural(ranks));
    return buffer_close(&buffer);
}

static int write_file(struct hatchet *h, struct output *output, struct error *error)
{
    output_text(output, "{");
    write_metadata(h, output);
    write_nodes(h, output);
    if (rows_write(&h->rows, h->steps, h->step_count, error) < 0)
        return -1;
    output_text(output, "}\n");
    for (size_t i = 0; i < h->step_count && !output->cause; i++)
        tell_gaps(h, step_at(h, i));
    const struct rank_set *ranks = &h->rows.ranks;
    if (!output->cause && ranks->count && ranks->ranks[ranks->count - 1] >= (int64_t)ranks->count)
        tell_user("Hatchet allows no gaps between ranks, so these are numbered from 0; the column "
                  "world_rank has their own numbers");
    return 0;
}

static int write_hatchet(const struct export_request *request, struct output *output,
                         char **contents, struct error *error)
{
    struct hatchet h = {request, .rows.output = output};
    choose_steps(&h);
    int result = choose_ranks(&h, error);
    if (result == 0)
        result = write_file(&h, output, error);
    if (result == 0)
        *contents = describe(&h);
    for (size_t i = 0; i < h.step_count; i++) {
        analysis_destroy(&h.steps[i].analysis);
        free(h.steps[i].numbers);
        free(h.steps[i].node_names);
    }
    free(h.steps);
    free(h.rows.ranks.ranks);
    return result;
}

static int check(const struct export_request *request, const char *path, struct error *error)
{
    if (request->has_time_range)
        return fail(error, "--from and --to are for timelines; hatchet holds a whole run's totals");
    if (request->wants_mean && export_chooses_ranks(request))
        return fail(error, "--mean is over all ranks, so it takes no --ranks");
    if (text_ends_with(path, ".cali"))
        return fail(error, "Hatchet takes a .cali file for Caliper's own; end the name in .json");
    return 0;
}

const struct export_format hatchet_format = {
    "hatchet", false, check, write_hatchet,
    .advice = "to load it, give its name to hatchet.GraphFrame.from_caliper",
    .advice_if_large = "Hatchet needs about ten times the file's size in memory; export less with "
                       "--ranks 0-:64, or with --mean",
    /* That is about 2 million rows, for which Hatchet takes over a gigabyte. */
    .large_bytes = 128 << 20};

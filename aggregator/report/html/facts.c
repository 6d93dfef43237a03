/* The page's data that comes from a step's digest and launch. */
#include "report/html/data.h"

#include "analysis/peer_matrix.h"
#include "analysis/time_split.h"
#include "model/tree.h"
#include "view/time_split.h"

#include <math.h>

enum {
    ID_BYTES = 64,
    COMMAND_BYTES = 120,
    INNERMOST_NAMES = 8,
};

static json_t *efficiency_json(const struct efficiency *e)
{
    json_t *object =
        json_pack("{s:o, s:o, s:o}", "parallel", json_of_real(e->parallel), "balance",
                  json_of_real(e->load_balance), "communication", json_of_real(e->communication));
    if (!isnan(e->serialisation)) {
        json_put(object, "serialisation", json_of_real(e->serialisation));
        json_put(object, "transfer", json_of_real(e->transfer));
    }
    return object;
}

json_t *html_summary(const struct profile *step)
{
    const struct launch_row *launch = profile_launch(step);
    const struct digest_row *digest = step_digest(step);
    struct time_split split = split_of_step(&digest->split);
    json_t *summary = json_object();
    json_put(summary, "id", page_text(launch->step_id, ID_BYTES));
    json_put(summary, "job", page_text(launch->job_id, ID_BYTES));
    json_put(summary, "command", page_text(launch->command, COMMAND_BYTES));
    json_put(summary, "ranks", json_of_count(launch->ranks));
    json_put(summary, "selected", json_of_count(step_selected_ranks(step)));
    json_put(summary, "present", json_of_count(digest->ranks));
    json_put(summary, "nodes", json_of_count(digest->nodes));
    json_put(summary, "complete", json_boolean(digest->complete));
    json_put(summary, "usesMpi", json_boolean(digest->uses_mpi));
    json_put(summary, "elapsed", json_of_real(digest->elapsed_s));
    json_put(summary, "split", page_split(&split));
    if (split_lives_differ(&digest->split))
        json_put(summary, "lives",
                 json_pack("[o, o]", json_of_real(digest->split.life.min),
                           json_of_real(digest->split.life.max)));
    json_put(summary, "efficiency", efficiency_json(&digest->efficiency));
    return summary;
}

static json_t *ending_of(const struct analysis *a, const struct ending_row *row, size_t bytes)
{
    const char *names[MOST_TREE_DEPTH];
    size_t depth = tree_path(&a->step->tree, row->inside, names);
    size_t first = depth > INNERMOST_NAMES ? depth - INNERMOST_NAMES : 0;
    json_t *path = json_array();
    if (first)
        json_array_append_new(path, json_string("\u2026"));
    for (size_t i = first; i < depth; i++)
        json_array_append_new(path, page_text(names[i], bytes));
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "how", page_text(row->how, 4 * bytes), "ranks",
                     page_text(row->ranks, 4 * bytes), "node", page_text(row->node, bytes),
                     "inside", path, "since", json_of_real(row->inside_s));
}

static void put_gaps(json_t *details, const struct analysis *a, size_t bytes)
{
    json_t *endings = json_array(), *warnings = json_array();
    FOR_EACH_ROW (const struct ending_row, row, &a->step->digest.endings)
        json_array_append_new(endings, ending_of(a, row, bytes));
    FOR_EACH_ROW (const struct sentence_row, row, &a->step->digest.warnings)
        json_array_append_new(warnings, page_text(row->text, 4 * bytes));
    json_put(details, "endings", page_table(endings, (size_t)a->digest->endings));
    json_put(details, "warnings", page_table(warnings, (size_t)a->digest->warnings));
    json_put(details, "hang",
             a->hang.kind
                 ? json_pack("[b,o]", hang_is_stuck(&a->hang), page_text(a->hang.text, 4 * bytes))
                 : json_null());
}

static json_t *facts_of(const struct analysis *a, size_t bytes)
{
    const struct digest_row *digest = a->digest;
    bool has_resources = digest->peak_memory_rank != NOT_KNOWN;
    json_t *facts = json_object();
    json_put(facts, "command", page_text(a->launch->command, 4 * bytes));
    json_put(facts, "name", page_text(a->launch->job_name, bytes));
    json_put(facts, "user", page_text(a->launch->user, bytes));
    json_put(facts, "account", page_text(a->launch->account, bytes));
    json_put(facts, "features", page_text(a->launch->features, bytes));
    json_put(facts, "library", page_text(digest->mpi_library, bytes));
    /* As an integer, since reals keep only six digits. */
    json_put(facts, "start",
             json_of_count(fabs(digest->start_unix_s) < 1e12 ? (int64_t)digest->start_unix_s
                                                             : NOT_KNOWN));
    json_put(facts, "cores", json_of_count(digest->cores));
    json_put(facts, "paused", json_of_real(digest->paused_s));
    json_put(facts, "init", json_of_real(digest->init_s));
    json_put(facts, "initPmix", json_of_real(digest->init_pmix_s));
    json_put(facts, "window", json_of_real(digest->efficiency.window_s));
    json_put(facts, "slowestRank", json_of_count(digest->efficiency.slowest_rank));
    json_put(facts, "slowestNode", page_text(digest->efficiency.slowest_node, bytes));
    json_put(facts, "meanOutside", json_of_real(digest->efficiency.mean_compute_s));
    json_put(facts, "slowestOutside", json_of_real(digest->efficiency.max_compute_s));
    json_put(facts, "cpu", json_of_real(has_resources ? digest->cpu_s : NAN));
    json_put(facts, "memory", json_of_count(digest->peak_memory_bytes));
    json_put(facts, "memoryRank", json_of_count(digest->peak_memory_rank));
    json_put(facts, "read", json_of_count(has_resources ? digest->read_bytes : NOT_KNOWN));
    json_put(facts, "written", json_of_count(has_resources ? digest->written_bytes : NOT_KNOWN));
    return facts;
}

/* The time inside the selected regions. */
static json_t *inside_json(const struct selection *selection, size_t bytes)
{
    const struct efficiency *e = &selection->efficiency;
    json_t *inside = efficiency_json(e);
    json_put(inside, "regions", page_text(selection->regions, bytes));
    json_put(inside, "longest", json_of_real(e->window_s));
    json_put(inside, "meanOutside", json_of_real(e->mean_compute_s));
    json_put(inside, "slowestOutside", json_of_real(e->max_compute_s));
    json_put(inside, "slowestRank", json_of_count(e->slowest_rank));
    json_put(inside, "slowestNode", page_text(e->slowest_node, bytes));
    return inside;
}

static json_t *top_regions_json(const struct analysis *a, size_t bytes)
{
    json_t *regions = json_array();
    for (size_t i = 0; i < a->top_region_count; i++) {
        const struct merged_row *row = a->top_regions[i];
        json_array_append_new(regions,
                              json_pack("{s:o, s:o, s:o}", "name", page_text(row->key.name, bytes),
                                        "mean", json_of_real(row->self.mean), "outside",
                                        json_of_real(row->compute.mean)));
    }
    return regions;
}

void html_put_facts(json_t *details, const struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    size_t bytes = sheet->limits->name_bytes;
    int64_t sizes[SIZE_BUCKETS];
    sizes_of_all_calls(a, sizes);
    json_put(details, "verdict", page_text(a->digest->verdict, 4 * bytes));
    put_gaps(details, a, bytes);
    json_put(details, "facts", facts_of(a, bytes));
    json_put(details, "topRegions", top_regions_json(a, bytes));
    json_put(details, "sizes",
             a->step->selection.lacks_sums ? json_null() : json_of_buckets(sizes));
    if (a->step->selection.regions)
        json_put(details, "inside", inside_json(&a->step->selection, bytes));
}

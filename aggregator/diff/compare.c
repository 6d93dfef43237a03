#include "diff/compare.h"

#include "analysis/time_split.h"
#include "model/tree.h"
#include "sources/samples/tables.h"
#include "sources/waits/summary.h"
#include "util/alloc.h"
#include "util/demangle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const scaling_labels[] = {[SCALING_STRONG] = "strong", [SCALING_WEAK] = "weak"};

const char *const row_status_labels[] = {
    [ROW_SLOWER] = "slower",     [ROW_FASTER] = "faster",     [ROW_SAME] = "same",
    [ROW_APPEARED] = "appeared", [ROW_VANISHED] = "vanished", [ROW_UNMEASURED] = "unmeasured"};

static struct change change_of(double a, double b, double ideal_factor)
{
    double ideal = a * ideal_factor;
    /* To the nanosecond, as times are recorded, so that rounding makes nothing slower. */
    double excess = round((b - ideal) * 1e9) / 1e9 + 0.0;
    return (struct change){{a, b}, ideal, excess, ideal > 0 ? excess / ideal : NAN};
}

/* Where one row of the union of two trees is in each. */
struct match {
    const struct merged_row *rows[SIDES];
};

static struct match *match_rows(const struct table *a, const struct table *b, size_t *count)
{
    const struct table *trees[SIDES] = {a, b};
    struct table both = {.schema = &merged_schema};
    struct tree_index index = {.tree = &both};
    struct match *matches = xcalloc(a->count + b->count, sizeof *matches);
    for (enum side side = 0; side < SIDES; side++) {
        int64_t *places = xcalloc(trees[side]->count, sizeof *places);
        for (size_t i = 0; i < trees[side]->count; i++) {
            const struct merged_row *row = table_row(trees[side], i);
            struct tree_key key = row->key;
            key.parent = (uint64_t)key.parent < i ? places[key.parent] : NOT_KNOWN;
            places[i] = tree_index_row(&index, key);
            matches[places[i]].rows[side] = row;
        }
        free(places);
    }
    *count = both.count;
    tree_index_destroy(&index);
    table_clear(&both);
    return matches;
}

static char *path_text(const struct table *tree, int64_t node)
{
    const char *names[MOST_TREE_DEPTH];
    struct names path = {(char **)names, tree_path(tree, node, names)};
    return names_join(&path, "/");
}

static enum row_status status_of(double excess_s, bool is_in_a, bool is_in_b)
{
    return isnan(excess_s) ? ROW_UNMEASURED
           : !is_in_a      ? ROW_APPEARED
           : !is_in_b      ? ROW_VANISHED
           : excess_s > 0  ? ROW_SLOWER
           : excess_s < 0  ? ROW_FASTER
                           : ROW_SAME;
}

static void set_figures(struct row_change *change, const struct step_diff *diff,
                        const struct match *match)
{
    struct spread time[SIDES], self[SIDES];
    double calls[SIDES] = {0};
    for (enum side side = 0; side < SIDES; side++) {
        const struct merged_row *row = match->rows[side];
        if (row) {
            time[side] = row->time;
            self[side] = change->kind == KIND_REGION || change->kind == KIND_FUNCTION ? row->self
                                                                                      : row->time;
            change->calls[side] = row->totals.calls;
            calls[side] =
                (double)row->totals.calls / (double)step_digest(diff->pair.steps[side])->ranks;
        } else if (step_measured(diff->pair.steps[side], change->kind)) {
            time[side] = self[side] = (struct spread){0};
        } else {
            time[side] = self[side] = (struct spread){.mean = NAN, .max = NAN};
            change->calls[side] = NOT_KNOWN;
        }
    }
    change->calls_share = calls[SIDE_B] == calls[SIDE_A] ? 0 : calls[SIDE_B] / calls[SIDE_A] - 1;
    if (change->kind == KIND_FUNCTION) { /* sampling counts no calls */
        change->calls[SIDE_A] = change->calls[SIDE_B] = NOT_KNOWN;
        change->calls_share = NAN;
    }
    change->mean = change_of(time[SIDE_A].mean, time[SIDE_B].mean, diff->ideal_factor);
    change->max = change_of(time[SIDE_A].max, time[SIDE_B].max, diff->ideal_factor);
    change->self = change_of(self[SIDE_A].mean, self[SIDE_B].mean, diff->ideal_factor);
    change->max_self = change_of(self[SIDE_A].max, self[SIDE_B].max, diff->ideal_factor);
    change->status = status_of(change->self.excess, match->rows[SIDE_A], match->rows[SIDE_B]);
}

/* Takes the regions of two trees, or all else of two tables of calls. */
static void add_rows(struct step_diff *diff, const struct table *a, const struct table *b,
                     bool regions)
{
    size_t count;
    struct match *matches = match_rows(a, b, &count);
    diff->rows = xreallocarray(diff->rows, diff->row_count + count, sizeof *diff->rows);
    for (const struct match *match = matches; match < END_OF(matches, count); match++) {
        const struct merged_row *row = match->rows[match->rows[SIDE_A] ? SIDE_A : SIDE_B];
        if (!row || (row->key.kind == KIND_REGION) != regions)
            continue;
        struct row_change *change = &diff->rows[diff->row_count++];
        *change = (struct row_change){.kind = row->key.kind, .recorded_name = row->key.name};
        if (regions) {
            change->tree = match->rows[SIDE_A] ? a : b;
            change->node = row - (const struct merged_row *)change->tree->rows;
            change->name = path_text(change->tree, change->node);
        } else {
            change->name =
                change->kind == KIND_KERNEL ? demangle(row->key.name) : xstrdup(row->key.name);
        }
        set_figures(change, diff, match);
    }
    free(matches);
}

static void add_to_time(struct spread *sum, const struct spread *more)
{
    sum->mean += more->mean;
    sum->max = fmax(fmax(sum->max, more->max), sum->mean);
}

/* A module's name may change from one build to the next, so only Python's files tell functions
 * apart. MPI's and the GPU's calls are timed, and have tables of their own. */
static struct table functions_of(const struct profile *step)
{
    const struct call_paths *tables = call_paths_in(step);
    struct table functions = {.schema = &merged_schema};
    if (!step_measured(step, KIND_FUNCTION)) /* its functions have only their costly calls */
        return functions;
    struct tree_index index = {.tree = &functions};
    FOR_EACH_ROW (const struct symbol_row, symbol, &tables->symbols) {
        int64_t kind = symbol->key.kind;
        if (!symbol_is_function(kind) || kind == SYMBOL_MPI || kind == SYMBOL_GPU_CALL)
            continue;
        char *name = kind == SYMBOL_PYTHON
                         ? xformat("%s (%s)", symbol->key.name,
                                   basename(symbol_name(tables, symbol->key.parent)))
                         : xstrdup(symbol->key.name);
        int64_t at = tree_index_row(&index, (struct tree_key){NOT_KNOWN, KIND_FUNCTION, name});
        struct merged_row *row = table_row(&functions, (size_t)at);
        add_to_time(&row->time, &symbol->totals.total);
        add_to_time(&row->self, &symbol->totals.self);
        free(name);
    }
    tree_index_destroy(&index);
    return functions;
}

static int compare_rows(const void *first, const void *second)
{
    const struct row_change *a = first, *b = second;
    int order = COMPARE(a->status == ROW_UNMEASURED, b->status == ROW_UNMEASURED);
    if (!order)
        order = COMPARE(b->self.excess, a->self.excess);
    if (!order)
        order = COMPARE(a->kind, b->kind);
    return order ? order : strcmp(a->name, b->name);
}

static double mean_mpi_s(const struct efficiency *efficiency)
{
    return efficiency->mean_compute_s * efficiency->mpi_share / (1 - efficiency->mpi_share);
}

/* Without MPI, the window and the time outside MPI are only the run time again. */
static double if_mpi(const struct digest_row *digest, double seconds)
{
    return digest->uses_mpi ? seconds : NAN;
}

static void compare_totals(struct step_diff *diff)
{
    const struct digest_row *a = step_digest(diff->pair.steps[SIDE_A]);
    const struct digest_row *b = step_digest(diff->pair.steps[SIDE_B]);
    double factor = diff->ideal_factor;
    diff->elapsed = change_of(a->elapsed_s, b->elapsed_s, factor);
    diff->startup = change_of(a->init_s, b->init_s, factor);
    diff->window =
        change_of(if_mpi(a, a->efficiency.window_s), if_mpi(b, b->efficiency.window_s), factor);
    diff->outside_mpi = change_of(if_mpi(a, a->efficiency.mean_compute_s),
                                  if_mpi(b, b->efficiency.mean_compute_s), factor);
    diff->mpi = change_of(mean_mpi_s(&a->efficiency), mean_mpi_s(&b->efficiency), factor);

    bool both_finished = !diff->failures[SIDE_A] && !diff->failures[SIDE_B];
    diff->speedup = both_finished ? a->elapsed_s / b->elapsed_s : NAN;
    diff->scaling_efficiency = diff->speedup * factor;
    diff->status = status_of(both_finished ? diff->elapsed.excess : NAN, true, true);
}

static void compare_waits(struct step_diff *diff)
{
    static const struct waits_digest unmeasured = {
        .wait.mean = NAN, .transfer.mean = NAN, .undecided.mean = NAN, .error_s = NAN};
    const struct waits_digest *of[SIDES];
    double error_s[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *step = diff->pair.steps[side];
        of[side] = waits_digest(step) ? waits_digest(step) : &unmeasured;
        error_s[side] = waits_per_rank(step, of[side]->error_s);
    }
    const struct waits_digest *a = of[SIDE_A], *b = of[SIDE_B];
    diff->wait = change_of(a->wait.mean, b->wait.mean, diff->ideal_factor);
    diff->transfer = change_of(a->transfer.mean, b->transfer.mean, diff->ideal_factor);
    diff->undecided = change_of(a->undecided.mean, b->undecided.mean, diff->ideal_factor);
    diff->wait_error_s = hypot(error_s[SIDE_A] * diff->ideal_factor, error_s[SIDE_B]);
}

static bool has_split(const struct profile *step)
{
    return step_digest(step)->split.measured_ranks == step_digest(step)->ranks;
}

/* Time that one step could not tell apart has not grown in the other. */
static void compare_splits(struct step_diff *diff)
{
    struct time_split splits[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *step = diff->pair.steps[side];
        splits[side] = split_of_step(&step_digest(step)->split);
        if (!has_split(step) && has_split(diff->pair.steps[!side]))
            names_add(
                &diff->notes,
                xformat(
                    "%s lacks the time split of some or all ranks, so its parts are not compared",
                    side_name(side)));
    }
    bool are_alike = has_split(diff->pair.steps[SIDE_A]) && has_split(diff->pair.steps[SIDE_B]);
    for (int part = 0; part < SPLIT_PARTS; part++)
        diff->parts[part] = change_of(splits[SIDE_A].s[part], splits[SIDE_B].s[part],
                                      are_alike ? diff->ideal_factor : NAN);
}

enum split_part diff_main_part(const struct step_diff *diff)
{
    double sign = diff->elapsed.excess < 0 ? -1 : 1, most_s = 0;
    enum split_part most = SPLIT_PARTS;
    for (enum split_part part = 0; part < SPLIT_PARTS; part++) {
        const struct change *change = &diff->parts[part];
        /* Its time is in the other step's unexplained part, or in another. */
        if (isnan(change->excess) &&
            fmax(change->of[SIDE_A], change->of[SIDE_B]) > fabs(diff->elapsed.excess) / 2)
            return SPLIT_PARTS;
        if (sign * change->excess > most_s) {
            most_s = sign * change->excess;
            most = part;
        }
    }
    return diff->status == ROW_SLOWER || diff->status == ROW_FASTER ? most : SPLIT_PARTS;
}

static void note_side(struct step_diff *diff, enum side side)
{
    static const struct {
        enum tree_kind kind;
        const char *name;
    } kinds[] = {{KIND_REGION, "regions"},
                 {KIND_MPI, "MPI calls"},
                 {KIND_KERNEL, "GPU work"},
                 {KIND_FUNCTION, "functions"}};
    const struct profile *step = diff->pair.steps[side], *other = diff->pair.steps[!side];
    const char *name = side_name(side);
    if (diff->failures[side])
        names_add(&diff->notes, xformat("%s did not finish, so its times are not those of a whole "
                                        "run (%s)",
                                        name, diff->failures[side]));
    for (size_t i = 0; i < LENGTH_OF(kinds); i++)
        if (!step_measured(step, kinds[i].kind) && step_measured(other, kinds[i].kind))
            names_add(&diff->notes, xformat("%s did not measure %s", name, kinds[i].name));
    if (step_digest(step)->paused_s > 0)
        names_add(&diff->notes,
                  xformat("%s was paused for a time, which counts only as elapsed", name));
    FOR_EACH_ROW (const struct sentence_row, warning, &step->digest.warnings)
        names_add(&diff->notes, xformat("%s warns: %s", name, warning->text));
}

static void step_diff_create(const struct step_pair *pair, enum scaling scaling,
                             struct step_diff *diff)
{
    const struct profile *a = pair->steps[SIDE_A], *b = pair->steps[SIDE_B];
    const struct launch_row *launch_a = profile_launch(a), *launch_b = profile_launch(b);
    *diff = (struct step_diff){
        .pair = *pair,
        .differences = step_differences(pair->steps),
        .failures = {step_failure(a), step_failure(b)},
        .ranks_differ = launch_a->ranks != launch_b->ranks,
        .ideal_factor =
            scaling == SCALING_STRONG ? (double)launch_a->ranks / (double)launch_b->ranks : 1,
    };
    if (strcmp(launch_a->launch_id, launch_b->launch_id) == 0)
        names_add(&diff->notes, xstrdup("A and B are profiles of the same launch"));
    note_side(diff, SIDE_A);
    note_side(diff, SIDE_B);
    compare_totals(diff);
    compare_waits(diff);
    compare_splits(diff);
    add_rows(diff, &a->tree, &b->tree, true);
    add_rows(diff, &a->calls, &b->calls, false);
    for (enum side side = 0; side < SIDES; side++)
        diff->functions[side] = functions_of(pair->steps[side]);
    add_rows(diff, &diff->functions[SIDE_A], &diff->functions[SIDE_B], false);
    qsort(diff->rows, diff->row_count, sizeof *diff->rows, compare_rows);
}

static void step_diff_destroy(struct step_diff *diff)
{
    for (size_t i = 0; i < diff->row_count; i++)
        free(diff->rows[i].name);
    free(diff->rows);
    free(diff->failures[SIDE_A]);
    free(diff->failures[SIDE_B]);
    names_destroy(&diff->notes);
    table_clear(&diff->differences);
    table_clear(&diff->functions[SIDE_A]);
    table_clear(&diff->functions[SIDE_B]);
}

void job_diff_add(struct job_diff *diff, const struct step_pair *pairs, size_t count)
{
    diff->steps = xreallocarray(diff->steps, diff->step_count + count, sizeof *diff->steps);
    diff->unpaired = xreallocarray(diff->unpaired, diff->unpaired_count + count, sizeof *pairs);
    for (const struct step_pair *pair = pairs; pair < END_OF(pairs, count); pair++) {
        if (pair_is_whole(pair))
            step_diff_create(pair, diff->scaling, &diff->steps[diff->step_count++]);
        else
            diff->unpaired[diff->unpaired_count++] = *pair;
    }
}

void job_diff_destroy(struct job_diff *diff)
{
    for (size_t i = 0; i < diff->step_count; i++)
        step_diff_destroy(&diff->steps[i]);
    free(diff->steps);
    free(diff->unpaired);
}

/* The comparison of two profiles, for a terminal. */
#include "diff/print.h"

#include "sources/gpu/digest.h"
#include "util/text.h"
#include "view/kernel_names.h"
#include "view/layout.h"
#include "view/time_split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A row that changed by less than this share of the elapsed time is shown only on request. */
#define LEAST_SHARE_SHOWN 0.001
/* And this much is worth a line at the top. */
#define LEAST_SHARE_TOLD 0.01

enum {
    USUAL_ROWS = 10,
    TOTAL_FIGURES = 4,
    MOST_NOTES = 8,
    VALUE_COLUMNS = 160,
};

static struct figure with_sign(double value, struct figure size)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%s",
             value > 0   ? "+"
             : value < 0 ? "-"
                         : "",
             size.text);
    return figure;
}

static struct figure signed_seconds(double seconds)
{
    return with_sign(seconds, figure_seconds(fabs(seconds)));
}

static struct figure signed_percent(double share)
{
    return share >= 1000 ? (struct figure){">99999%"}
                         : with_sign(share, figure_percent(fabs(share)));
}

static bool is_scaled(const struct step_diff *step)
{
    return step->ideal_factor != 1;
}

static void print_title(FILE *out, const struct profile *step, enum side side)
{
    const struct launch_row *launch = profile_launch(step);
    print_shortened(out, REPORT_COLUMNS, "%s: job %s, step %s: %s", side_name(side), launch->job_id,
                    launch->step_id, launch->command);
}

static void print_scaling(FILE *out, const struct step_diff *step, enum scaling scaling)
{
    int64_t from = profile_launch(step->pair.steps[SIDE_A])->ranks;
    int64_t to = profile_launch(step->pair.steps[SIDE_B])->ranks;
    if (isfinite(step->speedup))
        print_line(out, "Scaling",
                   "from %s to %s rank%s: speed-up %.2f of an ideal %.2f, efficiency %s",
                   figure_count(from).text, figure_count(to).text, plural(to), step->speedup,
                   1 / step->ideal_factor, figure_percent(step->scaling_efficiency).text);
    print_line(
        out, isfinite(step->speedup) ? "" : "Scaling", "%s",
        scaling == SCALING_STRONG
            ? "assumes strong scaling: the same problem in both. If it grew, say --scaling weak"
            : "assumes weak scaling: the same work for each rank in both");
}

static void print_differences(FILE *out, const struct step_diff *step)
{
    const char *label = "Differs";
    FOR_EACH_ROW (const struct difference_row, row, &step->differences) {
        if (strcmp(row->what, "ranks") == 0 && isfinite(step->speedup))
            continue;
        char *a = text_shortened(*row->a ? row->a : "(none)", VALUE_COLUMNS);
        char *b = text_shortened(*row->b ? row->b : "(none)", VALUE_COLUMNS);
        print_line(out, label, "%s: %s -> %s", row->what, a, b);
        label = "";
        free(a);
        free(b);
    }
}

static void print_sentences(FILE *out, const char *label, const struct names *sentences,
                            size_t most)
{
    for (size_t i = 0; i < sentences->count && i < most; i++)
        print_line(out, label, "%s", sentences->items[i]);
    if (sentences->count > most)
        print_line(out, label, "%zu more; see --format json", sentences->count - most);
}

static void print_main_part(FILE *out, const struct step_diff *step)
{
    enum split_part part = diff_main_part(step);
    if (part == SPLIT_PARTS)
        return;
    const struct change *change = &step->parts[part];
    print_line(out, change->excess > 0 ? "Grew most" : "Fell most", "%s: %s%s -> %s per rank",
               part_words(part).name, is_scaled(step) ? "ideally " : "",
               figure_seconds(change->ideal).text, figure_seconds(change->of[SIDE_B]).text);
}

/* Says which part of the time in MPI changed, if any did by enough to matter. */
static void print_waits(FILE *out, const struct step_diff *step)
{
    double least_s = LEAST_SHARE_TOLD * step->elapsed.of[SIDE_B];
    if (!(fmax(fabs(step->wait.excess), fabs(step->transfer.excess)) >= least_s))
        return;
    char *error = step->wait_error_s >= 0.01 * fabs(step->wait.excess) && step->wait_error_s > 0
                      ? xformat(" (+/- %s)", figure_seconds(step->wait_error_s).text)
                      : xstrdup("");
    char *undecided = fabs(step->undecided.excess) >= least_s
                          ? xformat(", undecided %s", signed_seconds(step->undecided.excess).text)
                          : xstrdup("");
    print_line(out, "In MPI", "waiting %s%s, transfer %s%s per rank%s",
               signed_seconds(step->wait.excess).text, error,
               signed_seconds(step->transfer.excess).text, undecided,
               is_scaled(step) ? ", over ideal" : "");
    free(undecided);
    free(error);
}

static void print_answer(FILE *out, const struct step_diff *step, enum scaling scaling)
{
    const struct change *elapsed = &step->elapsed;
    double share = elapsed->of[SIDE_B] / elapsed->of[SIDE_A] - 1;
    print_title(out, step->pair.steps[SIDE_A], SIDE_A);
    print_title(out, step->pair.steps[SIDE_B], SIDE_B);
    char *words = !isfinite(step->speedup) ? xstrdup("NOT COMPARABLE")
                  : share == 0             ? xstrdup("B took as long")
                               : xformat("B took %s %s", figure_percent(fabs(share)).text,
                                         share > 0 ? "longer" : "less time");
    print_line(out, "Elapsed", "%s -> %s: %s", figure_seconds(elapsed->of[SIDE_A]).text,
               figure_seconds(elapsed->of[SIDE_B]).text, words);
    free(words);
    print_main_part(out, step);
    print_waits(out, step);
    if (step->ranks_differ)
        print_scaling(out, step, scaling);
    print_differences(out, step);
    print_sentences(out, "Note", &step->notes, MOST_NOTES);
}

/* clang-format off */
static const struct heading
    of_rows[] = {{"A", 10}, {"B", 10}, {"change", 10}, {"%", 10}, {"of max", 10}, {"calls", 10}, {0}},
    of_scaled_rows[] = {{"A", 10}, {"B", 10}, {"over ideal", 11}, {"%", 10}, {"of max", 10},
                        {"calls", 10}, {0}};
/* clang-format on */

/* The figures line up with the first of the rows below. Without any, it prints the headings. */
static void print_total(FILE *out, const struct step_diff *step, const char *name,
                        const struct figure figures[TOTAL_FIGURES])
{
    const struct heading *headings = is_scaled(step) ? of_scaled_rows : of_rows;
    int name_columns = REPORT_COLUMNS;
    for (const struct heading *at = headings; at->title; at++)
        name_columns -= at->width;
    fprintf(out, "%-*s", name_columns, name);
    for (size_t i = 0; i < TOTAL_FIGURES && (!figures || *figures[i].text); i++)
        fprintf(out, "%*s", headings[i].width, figures ? figures[i].text : headings[i].title);
    fputc('\n', out);
}

static void print_time(FILE *out, const struct step_diff *step, const char *name,
                       const struct change *change)
{
    if (!isnan(change->of[SIDE_A]) || !isnan(change->of[SIDE_B]))
        print_total(out, step, name,
                    (struct figure[]){
                        figure_seconds(change->of[SIDE_A]), figure_seconds(change->of[SIDE_B]),
                        signed_seconds(change->excess),
                        change->ideal == 0 && change->excess > 0 ? (struct figure){"new"}
                                                                 : signed_percent(change->share)});
}

static void print_shares(FILE *out, const struct step_diff *step, const char *name, double a,
                         double b)
{
    if (!isnan(a) || !isnan(b))
        print_total(out, step, name,
                    (struct figure[TOTAL_FIGURES]){figure_percent(a), figure_percent(b)});
}

static void print_totals(FILE *out, const struct step_diff *step)
{
    const struct digest_row *a = step_digest(step->pair.steps[SIDE_A]);
    const struct digest_row *b = step_digest(step->pair.steps[SIDE_B]);
    fputc('\n', out);
    print_total(out, step, "Overall", NULL);
    print_time(out, step, "  elapsed", &step->elapsed);
    print_time(out, step, "  start-up (MPI_Init)", &step->startup);
    print_time(out, step, "  window (MPI_Init to MPI_Finalize)", &step->window);
    print_time(out, step, "    mean outside MPI", &step->outside_mpi);
    print_time(out, step, "    mean MPI", &step->mpi);
    print_time(out, step, "      waiting for other ranks", &step->wait);
    print_time(out, step, "      transfer", &step->transfer);
    if (fmax(step->undecided.of[SIDE_A], step->undecided.of[SIDE_B]) > 0)
        print_time(out, step, "      undecided", &step->undecided);
    if (a->ranks > 1 || b->ranks > 1) {
        print_shares(out, step, "  parallel efficiency", a->efficiency.parallel,
                     b->efficiency.parallel);
        print_shares(out, step, "  load balance", a->efficiency.load_balance,
                     b->efficiency.load_balance);
    }
    print_shares(out, step, "  GPUs busy",
                 gpu_digest(step->pair.steps[SIDE_A])->efficiency.busy_share,
                 gpu_digest(step->pair.steps[SIDE_B])->efficiency.busy_share);
    print_total(out, step, "  peak memory of a rank",
                (struct figure[TOTAL_FIGURES]){figure_bytes(a->peak_memory_bytes),
                                               figure_bytes(b->peak_memory_bytes)});
}

/* From the part that grew most to the one that fell most. */
static void print_split(FILE *out, const struct step_diff *step)
{
    double excess_s[SPLIT_PARTS];
    for (int part = 0; part < SPLIT_PARTS; part++)
        excess_s[part] = step->parts[part].excess;
    size_t *order = falling_order(excess_s, SPLIT_PARTS);
    for (size_t i = 0, shown = 0; i < SPLIT_PARTS; i++) {
        const struct change *change = &step->parts[order[i]];
        if (!(fmax(change->of[SIDE_A] / step->elapsed.of[SIDE_A],
                   change->of[SIDE_B] / step->elapsed.of[SIDE_B]) >= LEAST_SHARE_SHOWN))
            continue;
        if (!shown++) {
            fputc('\n', out);
            print_total(out, step, "Time split (mean time)", NULL);
        }
        char *name = xformat("  %s", part_words((enum split_part)order[i]).name);
        print_time(out, step, name, change);
        free(name);
    }
    free(order);
}

/* A path's end says most. */
static char *fitted_path(const char *path)
{
    char *printable = text_printable(path);
    const char *rest = printable;
    size_t width;
    while (rest[text_fit(rest, REPORT_COLUMNS - ROW_INDENT - strlen("..."), &width)] &&
           strchr(rest + 1, '/'))
        rest = strchr(rest + 1, '/');
    char *fitted = xformat("%s%s", rest == printable ? "" : "...", rest);
    free(printable);
    return fitted;
}

static char **fitted_names(const struct row_change *const *rows, size_t count)
{
    char **fitted = xcalloc(count, sizeof *fitted);
    const char **names = xcalloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = rows[i]->name;
    if (kind_runs_on_device(rows[0]->kind))
        kernel_names_shorten(names, count, REPORT_COLUMNS - ROW_INDENT, fitted);
    for (size_t i = 0; i < count; i++)
        if (!fitted[i])
            fitted[i] = rows[i]->kind == KIND_GPU_WAIT ? xformat("%s (blocking)", names[i])
                                                       : fitted_path(names[i]);
    free(names);
    return fitted;
}

static void print_change(FILE *out, const struct heading *headings, const char *name,
                         const struct row_change *row)
{
    struct figure share = row->status == ROW_APPEARED   ? (struct figure){"new"}
                          : row->status == ROW_VANISHED ? (struct figure){"gone"}
                                                        : signed_percent(row->self.share);
    struct figure calls = row->kind == KIND_FUNCTION ? (struct figure){""}
                          : row->status == ROW_APPEARED || row->status == ROW_VANISHED ? share
                          : row->calls_share == 0 ? (struct figure){"same"}
                                                  : signed_percent(row->calls_share);
    print_long_row(out, headings, name,
                   (struct figure[]){figure_seconds(row->self.of[SIDE_A]),
                                     figure_seconds(row->self.of[SIDE_B]),
                                     signed_seconds(row->self.excess), share,
                                     signed_seconds(row->max_self.excess), calls});
}

static void print_ranking(FILE *out, const struct step_diff *step, const struct diff_table *table,
                          const struct row_change *const *rows, size_t count, bool slower)
{
    if (!count)
        return;
    const struct heading *headings = is_scaled(step) ? of_scaled_rows : of_rows;
    char *title =
        xformat("%s, %s%s", table->title,
                is_scaled(step) ? (slower ? "behind ideal" : "beyond ideal")
                                : (slower ? "slower" : "faster"),
                table->first == KIND_REGION || table->first == KIND_FUNCTION ? " (mean self time)"
                                                                             : " (mean time)");
    char **names = fitted_names(rows, count);
    print_headings(out, title, headings);
    for (size_t i = 0; i < count; i++) {
        size_t at = slower ? i : count - 1 - i;
        print_change(out, headings, names[at], rows[at]);
        free(names[at]);
    }
    free(names);
    free(title);
}

/* Returns how many rows it showed. */
static size_t print_table(FILE *out, const struct step_diff *step, const struct diff_table *table,
                          size_t top)
{
    const struct row_change **rows;
    double least_s = top ? 0 : LEAST_SHARE_SHOWN * step->elapsed.of[SIDE_B];
    size_t count = diff_select(step, table, top ? top : USUAL_ROWS, least_s, &rows);
    size_t kept = 0, slower = 0;
    for (size_t i = 0; i < count; i++) {
        /* Work that moved between ranks leaves the mean as it was. */
        bool is_slower =
            rows[i]->self.excess > 0 || (rows[i]->self.excess == 0 && rows[i]->max_self.excess > 0);
        slower += is_slower;
        if (is_slower || rows[i]->self.excess < 0)
            rows[kept++] = rows[i];
    }
    print_ranking(out, step, table, rows, slower, true);
    print_ranking(out, step, table, rows + slower, kept - slower, false);
    free(rows);
    return kept;
}

static void print_tables(FILE *out, const struct step_diff *step, size_t top)
{
    size_t changed = 0, shown = 0;
    for (size_t i = 0; i < step->row_count; i++)
        changed += step->rows[i].status != ROW_UNMEASURED &&
                   (step->rows[i].self.excess != 0 || step->rows[i].max_self.excess > 0);
    for (size_t i = 0; i < DIFF_TABLES; i++)
        shown += print_table(out, step, &diff_tables[i], top);
    if (changed > shown)
        fprintf(out, "\n%zu smaller change%s left out; see --top N or --format json\n",
                changed - shown, plural((int64_t)(changed - shown)));
}

static void print_unpaired(FILE *out, const struct job_diff *diff)
{
    if (diff->unpaired_count || diff->lacks_steps[SIDE_A] || diff->lacks_steps[SIDE_B])
        fprintf(out, "%sSteps that were not compared; pair them with --step ID_A:ID_B\n",
                diff->step_count ? "\n" : "");
    for (size_t i = 0; i < diff->unpaired_count; i++) {
        enum side side = lone_side(&diff->unpaired[i]);
        const struct profile *step = diff->unpaired[i].steps[side];
        char *command = text_shortened(profile_launch(step)->command, VALUE_COLUMNS);
        print_line(out, side == SIDE_A ? "Only in A" : "Only in B", "step %s, %s: %s",
                   profile_launch(step)->step_id, figure_seconds(step_digest(step)->elapsed_s).text,
                   command);
        free(command);
    }
    for (enum side side = 0; side < SIDES; side++)
        if (diff->lacks_steps[side])
            print_line(out, "Unreadable", "a step of %s", side_name(side));
}

static void print_regression(FILE *out, const struct job_diff *diff, const struct regression *r)
{
    const struct change *change = r->change;
    char *step = diff->step_count > 1
                     ? xformat("step %s: ", profile_launch(r->step->pair.steps[SIDE_B])->step_id)
                     : xstrdup("");
    char *name = text_shortened(r->name ? r->name : "time", VALUE_COLUMNS);
    print_line(out, "Regressed", "%s%s %s%s: %s%s -> %s (%s)", step, r->kind, name,
               r->is_max ? " on its slowest rank" : "", is_scaled(r->step) ? "ideally " : "",
               figure_seconds(change->ideal).text, figure_seconds(change->of[SIDE_B]).text,
               isnan(change->share) ? "new" : signed_percent(change->share).text);
    free(name);
    free(step);
}

void diff_print_verdict(FILE *out, const struct job_diff *diff, const struct check *check,
                        size_t top)
{
    size_t most = top ? top : USUAL_ROWS, count = check->regression_count;
    double percent = 100 * check->rules->limit;
    if (check->verdict == VERDICT_PASSED)
        fprintf(out, "PASSED: %s guarded time%s within %g%% of A\n",
                figure_count(check->tested).text, plural(check->tested), percent);
    else if (check->verdict == VERDICT_REGRESSED)
        fprintf(out, "REGRESSED: %zu of %s guarded time%s grew by more than %g%%\n", count,
                figure_count(check->tested).text, plural(check->tested), percent);
    else
        fputs("UNDECIDED: not all that is guarded could be tested\n", out);
    for (size_t i = 0; i < count && i < most; i++)
        print_regression(out, diff, &check->regressions[i]);
    if (count > most)
        print_line(out, "Regressed", "%zu more; see --top N or --format json", count - most);
    print_sentences(out, "Untested", &check->doubts, most);
    if (check->within_noise)
        print_line(out, "Noise", "%s grew by more than %g%%, but by too few seconds; see --noise",
                   figure_count(check->within_noise).text, percent);
}

void diff_text(FILE *out, const struct job_diff *diff, const struct check *check, size_t top)
{
    for (size_t i = 0; i < diff->step_count; i++) {
        if (i)
            fputs("\n\n", out);
        print_answer(out, &diff->steps[i], diff->scaling);
        print_totals(out, &diff->steps[i]);
        print_split(out, &diff->steps[i]);
        print_tables(out, &diff->steps[i], top);
    }
    print_unpaired(out, diff);
    if (check) {
        fputc('\n', out);
        diff_print_verdict(out, diff, check, top);
    }
}

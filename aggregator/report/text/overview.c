#include "report/text/overview.h"

#include "analysis/time_split.h"
#include "model/tree.h"
#include "util/text.h"
#include "view/source.h"
#include "view/time_split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TOP_IN_SUMMARY = 3,
    NAME_COLUMNS_IN_SUMMARY = 40,
    MOST_GAPS_IN_SUMMARY = 3,
    MOST_PARTS_TOLD = 5,
};

static void print_title(FILE *out, const struct analysis *a, const char *start)
{
    char *title = xformat("%s %s, step %s: %s", start, a->launch->job_id, a->launch->step_id,
                          a->launch->command);
    char *line = text_shortened(title, REPORT_COLUMNS);
    fprintf(out, "%s\n", line);
    free(line);
    free(title);
}

/* As in "rank 2 (n2) in MPI_Barrier for 12.0 min, under main > solve". */
static void write_place(FILE *out, const struct analysis *a, const struct ending_row *ending)
{
    const char *names[MOST_TREE_DEPTH];
    size_t depth = tree_path(&a->step->tree, ending->inside, names);
    fputs(ending->ranks, out);
    if (*ending->node)
        fprintf(out, " (%s)", ending->node);
    if (depth)
        fprintf(out, " in %s for %s", names[depth - 1], figure_seconds(ending->inside_s).text);
    for (size_t i = 0; i + 1 < depth; i++)
        fprintf(out, "%s%s", i ? " > " : ", under ", names[i]);
}

/* A line for each way of ending, with the places in it. */
static void print_endings(FILE *out, const struct analysis *a, size_t most)
{
    const struct table *table = &a->step->digest.endings;
    const struct ending_row *endings = table->rows;
    size_t count = table->count < most ? table->count : most;
    for (size_t first = 0, next = 0; first < count; first = next) {
        struct buffer places;
        buffer_open(&places);
        for (; next < count && strcmp(endings[next].how, endings[first].how) == 0; next++) {
            fputs(next > first ? "; " : "", places.stream);
            write_place(places.stream, a, &endings[next]);
        }
        print_line(out, "Ended", "%s: %s", endings[first].how, buffer_close(&places));
        free(places.text);
    }
    if (a->digest->endings > (int64_t)count)
        print_line(out, "Ended", "%zu more ways; see jobprof report --format json",
                   (size_t)a->digest->endings - count);
}

void overview_print_hang(FILE *out, const struct hang *hang)
{
    if (hang->kind)
        print_line(out, hang_is_stuck(hang) ? "Stuck" : "Waiting", "%s", hang->text);
}

static void print_warnings(FILE *out, const struct analysis *a, size_t most)
{
    const struct table *table = &a->step->digest.warnings;
    const struct sentence_row *warnings = table->rows;
    size_t count = table->count < most ? table->count : most;
    for (size_t i = 0; i < count; i++)
        print_line(out, "Warning", "%s", warnings[i].text);
    if (a->digest->warnings > (int64_t)count)
        print_line(out, "Warning", "%zu more; see jobprof report --format json",
                   (size_t)a->digest->warnings - count);
}

static const char *stake_words(const struct finding_row *finding)
{
    return finding->is_risk ? "at risk" : "at stake";
}

static void print_findings(FILE *out, const struct analysis *a)
{
    size_t number = 0;
    FOR_EACH_ROW (const struct finding_row, finding, &a->step->digest.findings) {
        char label[32];
        snprintf(label, sizeof label, "Finding %zu", ++number);
        print_line(out, label, "%s", finding->title);
        snprintf(label, sizeof label, "  %s", stake_words(finding));
        print_line(out, label, "%s, %s of the run", figure_seconds(finding->stake_s).text,
                   figure_percent(finding->share).text);
        print_line(out, "  evidence", "%s", finding->evidence);
        print_line(out, "  next step", "%s", finding->next_step);
        fputc('\n', out);
    }
    if (!number)
        print_line(out, "Findings", "%s", a->digest->verdict);
}

static void print_top_finding(FILE *out, const struct analysis *a)
{
    const struct table *findings = &a->step->digest.findings;
    const struct finding_row *top = findings->rows;
    if (!findings->count) {
        print_findings(out, a);
        return;
    }
    char more[32] = "";
    if (findings->count > 1)
        snprintf(more, sizeof more, "; %zu more", findings->count - 1);
    print_line(out, "Finding", "%s (%s %s%s)", top->title, figure_seconds(top->stake_s).text,
               stake_words(top), more);
}

static void print_balance(FILE *out, const struct efficiency *e, bool is_brief)
{
    if (isnan(e->parallel))
        return;
    print_line(out, "Efficiency", "parallel %s = load balance %s x communication %s",
               figure_percent(e->parallel).text, figure_percent(e->load_balance).text,
               figure_percent(e->communication).text);
    if (!is_brief && !isnan(e->serialisation))
        print_line(out, "", "communication %s = serialisation %s x transfer %s",
                   figure_percent(e->communication).text, figure_percent(e->serialisation).text,
                   figure_percent(e->transfer).text);
    print_line(out, "Slowest", "rank %lld on %s: %s outside MPI, against a mean of %s",
               (long long)e->slowest_rank, e->slowest_node, figure_seconds(e->max_compute_s).text,
               figure_seconds(e->mean_compute_s).text);
}

void overview_print_balance(FILE *out, const struct efficiency *e)
{
    print_balance(out, e, false);
}

static void print_mpi_time(FILE *out, const struct analysis *a)
{
    const struct efficiency *e = &a->digest->efficiency;
    if (isnan(e->max_compute_s))
        print_line(out, "MPI time", "not measured%s",
                   a->digest->measured_mpi ? ": no time was recorded after MPI_Init" : "");
    else if (!a->digest->uses_mpi)
        print_line(
            out, "MPI time",
            "no MPI call was seen: the program made none, has MPI built in, or reset LD_PRELOAD");
    else
        print_line(out, "MPI time",
                   a->digest->complete ? "%s of the %s from MPI_Init to MPI_Finalize"
                                       : "%s of the ranks' time after MPI_Init (up to %s)",
                   figure_percent(e->mpi_share).text, figure_seconds(e->window_s).text);
}

void overview_print_efficiency(FILE *out, const struct analysis *a)
{
    print_mpi_time(out, a);
    if (a->launch->ranks != 1)
        overview_print_balance(out, &a->digest->efficiency);
}

static void print_split(FILE *out, const struct split_stats *split)
{
    struct time_split mean = split_of_step(split);
    char *phrase = split_phrase(&mean, MOST_PARTS_TOLD, 1);
    print_line(out, "Time split", "%s", phrase);
    free(phrase);
    if (split_lives_differ(split))
        print_line(out, "", "while the ranks ran, which was %s of the step: from %s to %s each",
                   figure_percent(split->life.mean / split->life.max).text,
                   figure_seconds(split->life.min).text, figure_seconds(split->life.max).text);
}

/* Of several ranks, the split alone would not say that their MPI may have gone unseen. */
static void print_times(FILE *out, const struct analysis *a, bool is_brief)
{
    bool is_serial = a->launch->ranks == 1;
    print_split(out, &a->digest->split);
    if (a->digest->uses_mpi ? !is_brief : !is_serial && a->digest->measured_mpi)
        print_mpi_time(out, a);
    if (!is_serial)
        print_balance(out, &a->digest->efficiency, is_brief);
}

static void print_answer(FILE *out, struct sheet *sheet, bool is_brief)
{
    const struct analysis *a = sheet->a;
    int64_t ranks = a->launch->ranks;
    print_line(out, "Elapsed", "%s, %s rank%s on %s node%s%s",
               figure_seconds(a->digest->elapsed_s).text, figure_count(ranks).text, plural(ranks),
               figure_count(a->digest->nodes).text, plural(a->digest->nodes),
               a->digest->complete ? "" : "; INCOMPLETE");
    print_times(out, a, is_brief);
    sources_print(out, LINES_AFTER_EFFICIENCY, sheet);
    if (a->digest->paused_s > 0)
        print_line(out, "Paused", "%s, left out of the times below",
                   figure_seconds(a->digest->paused_s).text);
    if (!isnan(a->digest->init_pmix_s))
        print_line(
            out, "Start-up", "MPI_Init took %s: %s to connect the ranks (PMIx), %s for the rest",
            figure_seconds(a->digest->init_s).text, figure_seconds(a->digest->init_pmix_s).text,
            figure_seconds(a->digest->init_rest_s).text);
    else if (!isnan(a->digest->init_s))
        print_line(out, "Start-up", "MPI_Init took %s, with no PMIx call",
                   figure_seconds(a->digest->init_s).text);
}

static void print_resources(FILE *out, const struct analysis *a, const char *more)
{
    if (a->digest->peak_memory_rank == NOT_KNOWN) {
        if (isnan(a->digest->cpu_s))
            print_line(out, "Resources", "not measured");
        else
            print_line(out, "Resources", "CPU time %s; memory not measured",
                       figure_seconds(a->digest->cpu_s).text);
        return;
    }
    print_line(out, "Resources", "CPU time %s; peak memory %s (rank %lld)%s",
               figure_seconds(a->digest->cpu_s).text,
               figure_bytes(a->digest->peak_memory_bytes).text,
               (long long)a->digest->peak_memory_rank, more);
}

/* MPI over TCP counts here, and would pass for file output. */
static void print_io(FILE *out, const struct analysis *a)
{
    if (a->digest->read_bytes != NOT_KNOWN)
        print_line(out, "I/O", "read %s and wrote %s, in files, pipes and network sockets",
                   figure_bytes(a->digest->read_bytes).text,
                   figure_bytes(a->digest->written_bytes).text);
}

void overview_print_metadata(FILE *out, const struct analysis *a)
{
    FOR_EACH_ROW (const struct metadata_row, entry, &a->step->metadata)
        print_line(out, entry == a->step->metadata.rows ? "Metadata" : "", "%s = %s", entry->key,
                   entry->value);
}

void overview_print_warnings(FILE *out, const struct analysis *a)
{
    print_warnings(out, a, MOST_DIGEST_GAPS);
}

void overview_print(FILE *out, struct sheet *sheet)
{
    const struct analysis *analysis = sheet->a;
    print_title(out, analysis, "Job");
    print_endings(out, analysis, MOST_DIGEST_GAPS);
    overview_print_hang(out, &analysis->hang);
    print_findings(out, analysis);
    print_answer(out, sheet, false);
    sources_print(out, LINES_BEFORE_RESOURCES, sheet);
    print_resources(out, analysis, "");
    print_io(out, analysis);
    print_line(out, "Features", "%s",
               *analysis->launch->features ? analysis->launch->features : "resources only");
    print_line(out, "MPI library", "%s", analysis->digest->mpi_library);
    overview_print_metadata(out, analysis);
    overview_print_warnings(out, analysis);
}

static void print_top(FILE *out, const char *label, const struct merged_row *const *rows,
                      size_t count, bool by_self)
{
    struct buffer buffer;
    buffer_open(&buffer);
    for (size_t i = 0; i < count; i++) {
        char *name = text_shortened(rows[i]->key.name, NAME_COLUMNS_IN_SUMMARY);
        fprintf(buffer.stream, "%s%s %s", i ? ", " : "", name,
                figure_seconds(by_self ? rows[i]->self.mean : rows[i]->time.mean).text);
        free(name);
    }
    buffer_close(&buffer);
    if (count)
        print_line(out, label, "%s (%s)", buffer.text, by_self ? "self time per rank" : "per rank");
    free(buffer.text);
}

static void print_top_calls(FILE *out, const struct analysis *a)
{
    const struct merged_row *top[TOP_IN_SUMMARY];
    size_t count = 0;
    for (size_t i = 0; i < a->step->calls.count && count < TOP_IN_SUMMARY; i++)
        if (a->calls[i].row->key.kind == KIND_MPI && !a->calls[i].starts_or_ends_mpi)
            top[count++] = a->calls[i].row;
    print_top(out, "Top MPI", top, count, false);
}

void overview_print_summary(FILE *out, const struct profile *step, const char *folder)
{
    struct analysis a;
    struct sheet sheet;
    analysis_create(step, &a);
    sheet_create(&a, 0, &sheet);
    sheet.is_summary = true;
    print_title(out, &a, "jobprof: job");
    print_endings(out, &a, MOST_GAPS_IN_SUMMARY);
    overview_print_hang(out, &a.hang);
    print_top_finding(out, &a);
    print_answer(out, &sheet, true);
    print_top(out, "Top regions", a.top_regions, a.top_region_count, true);
    sources_print(out, TOPS_AFTER_REGIONS, &sheet);
    print_top_calls(out, &a);
    sources_print(out, TOPS_AFTER_CALLS, &sheet);
    int64_t io_bytes = add_counts(a.digest->read_bytes, a.digest->written_bytes);
    char *io = io_bytes == NOT_KNOWN
                   ? xstrdup("")
                   : xformat("; file and network I/O %s", figure_bytes(io_bytes).text);
    print_resources(out, &a, io);
    free(io);
    print_warnings(out, &a, MOST_GAPS_IN_SUMMARY);

    /* Never wrapped, so that it can be pasted. */
    char *word = text_shell_word(folder), *printable = text_printable(word);
    fprintf(out, "  %-*sjobprof report %s\n", LABEL_COLUMNS - 2, "More", printable);
    free(printable);
    free(word);
    sheet_destroy(&sheet);
    analysis_destroy(&a);
}

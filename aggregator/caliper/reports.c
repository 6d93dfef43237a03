#include "caliper/reports.h"

#include "journal/environment.h"
#include "report/tables/tables.h"
#include "report/text/overview.h"
#include "sources/gpu/tables.h"
#include "sources/io/tables.h"
#include "sources/loops/tables.h"
#include "sources/loops/views.h"
#include "sources/openmp/tables.h"
#include "sources/samples/tables.h"
#include "util/text.h"
#include "view/layout.h"
#include "view/source.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_NAME_COLUMNS = 48,
    USUAL_SERIES_ROWS = 20,
};

static void print_title(FILE *out, const struct flush *flush, const struct analysis *a)
{
    int64_t ranks = a->launch->ranks;
    char *who = flush->rank != NOT_KNOWN ? xformat(", rank %lld", (long long)flush->rank)
                : ranks > 1              ? xformat(", %s ranks", figure_count(ranks).text)
                                         : xstrdup("");
    print_shortened(out, REPORT_COLUMNS, "%s of %s%s", flush_text(flush, "config", ""),
                    a->launch->executable, who);
    free(who);
}

/* Room for every region's name, up to the limit. */
static size_t name_columns(const struct flush *flush, const struct table *tree)
{
    size_t most = (size_t)flush_number(flush, "max_column_width", USUAL_NAME_COLUMNS), widest = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct tree_key *key = table_row(tree, i);
        size_t width =
            key->kind == KIND_REGION ? region_indent(tree, (int64_t)i) + strlen(key->name) : 0;
        widest = width > widest ? width : widest;
    }
    return most && most < widest ? most : widest;
}

static void print_visits(FILE *out, const struct analysis *a)
{
    static const struct heading headings[] = {
        {"calls", 10}, {"shortest", 10}, {"mean", 10}, {"longest", 10}, {0}};
    bool is_first = true;
    for (size_t i = 0; i < a->step->tree.count; i++) {
        const struct merged_row *row = table_row(&a->step->tree, (size_t)a->tree_order[i]);
        if (row->key.kind != KIND_REGION)
            continue;
        if (is_first)
            print_headings(out, "Regions (time per visit)", headings);
        is_first = false;
        print_row(
            out, headings, region_indent(&a->step->tree, a->tree_order[i]), row->key.name,
            (struct figure[]){
                figure_count(row->totals.calls), figure_seconds(row->totals.shortest_s),
                figure_seconds(row->totals.calls ? row->time.sum / (double)row->totals.calls : NAN),
                figure_seconds(row->totals.longest_s)});
    }
}

static struct figure rate_of(const struct transfer_figures *transfers)
{
    return figure_bandwidth(
        transfers->time_ns ? (double)transfers->bytes * 1e9 / (double)transfers->time_ns : NAN);
}

/* Every region has a row, so that the indents show the tree. */
static void print_file_bytes(FILE *out, const struct analysis *a)
{
    static const struct heading headings[] = {
        {"read", 10}, {"rate", 11}, {"written", 10}, {"rate", 11}, {0}};
    size_t outside = a->step->tree.count;
    struct io_figures *own = xcalloc(outside + 1, sizeof *own);
    FOR_EACH_ROW (const struct region_io_row, row, io_table(a->step, REGION_IO_TABLE))
        own[row->node == NOT_KNOWN ? outside : (size_t)row->node] = row->io;
    print_headings(out, "Regions (own file I/O, all ranks)", headings);
    for (size_t i = 0; i <= outside; i++) {
        int64_t node = i < outside ? a->tree_order[i] : NOT_KNOWN;
        const struct tree_key *key = i < outside ? table_row(&a->step->tree, (size_t)node) : NULL;
        const struct io_figures *io = &own[key ? (size_t)node : outside];
        if (key ? key->kind == KIND_REGION : io->read.bytes || io->write.bytes)
            print_row(out, headings, key ? region_indent(&a->step->tree, node) : 2,
                      key ? key->name : "(outside all regions)",
                      (struct figure[]){figure_bytes(io->read.bytes), rate_of(&io->read),
                                        figure_bytes(io->write.bytes), rate_of(&io->write)});
    }
    free(own);
}

static size_t series_rows(const struct flush *flush, const struct loop_summary *loop)
{
    double rows = flush_number(flush, "timeseries.maxrows", USUAL_SERIES_ROWS);
    double each = fmax(flush_number(flush, "iteration_interval", 1),
                       flush_number(flush, "time_interval", 0) / loop->mean_s);
    double most = ceil((double)loop->row->positions / fmax(each, 1));
    return (size_t)fmax(fmin(rows > 0 ? fmin(rows, most) : most, LOOP_BINS), 1);
}

static void print_loops(FILE *out, const struct flush *flush, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    const char *targets = flush_text(flush, "target_loops", NULL);
    if (!loops_table(a->step)->count)
        print_line(out, "Loops", "no iteration was recorded");
    if (flush_flag(flush, "summary", true))
        view_print(out, &loops_view, sheet);
    for (size_t i = 0; flush_flag(flush, "timeseries", true) && i < loops_table(a->step)->count;
         i++) {
        const struct tree_key *key =
            table_row(&a->step->tree, (size_t)loops_summary(a)[i].row->node);
        if (!targets || list_holds(targets, key->name))
            print_loop_series(out, a, &loops_summary(a)[i],
                              series_rows(flush, &loops_summary(a)[i]));
    }
}

static void print_tree(FILE *out, const struct flush *flush, struct sheet *sheet)
{
    const struct analysis *a = sheet->a;
    if (!a->top_region_count)
        print_line(out, "Regions", "none was recorded");
    print_regions(out, sheet);
    if (flush_flag(flush, "region.stats", false))
        print_visits(out, a);
    if (flush_flag(flush, "loop.stats", false))
        view_print(out, &loops_view, sheet);
}

void reports_print(FILE *out, const struct flush *flush, const struct profile *step)
{
    const char *config = flush_text(flush, "config", "");
    unsigned features = (unsigned)flush_number(flush, "features", 0);
    bool is_of_openmp = strcmp(config, "openmp-report") == 0;
    bool is_of_mpi = strcmp(config, "mpi-report") == 0;
    struct analysis a;
    struct sheet sheet;
    analysis_create(step, &a);
    sheet_create(&a, ALL_ROWS, &sheet);
    layout_widen_names(name_columns(flush, &step->tree));
    print_title(out, flush, &a);
    if ((features & FEATURE_MPI) && (a.digest->uses_mpi || is_of_mpi))
        overview_print_efficiency(out, &a);
    if (is_of_openmp)
        source_print(out, &openmp_views, LINES_AFTER_EFFICIENCY, &sheet);
    source_print(out, &samples_views, LINES_BEFORE_RESOURCES, &sheet);
    if ((features & FEATURE_GPU) && !a.has_device_work)
        print_line(out, "GPU", "no work was recorded");
    if (flush_flag(flush, "print.metadata", false))
        overview_print_metadata(out, &a);
    overview_print_warnings(out, &a);

    if (strcmp(config, "loop-report") == 0)
        print_loops(out, flush, &sheet);
    else if (!is_of_mpi)
        print_tree(out, flush, &sheet);
    if (features & FEATURE_IO)
        print_file_bytes(out, &a);
    if (is_of_openmp)
        source_print(out, &openmp_views, TABLES_BEFORE_CALLS, &sheet);
    sheet.top = 0; /* call paths are too many to show them all */
    source_print(out, &samples_views, TABLES_AFTER_REGIONS, &sheet);
    sheet.top = ALL_ROWS;
    view_print(out, &mpi_view, &sheet);
    if (flush_flag(flush, "show_kernels", true))
        source_print(out, &gpu_views, TABLES_AFTER_CALLS, &sheet);
    sheet_destroy(&sheet);
    analysis_destroy(&a);
}

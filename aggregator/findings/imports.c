/* The rule on time in loading modules and libraries. It needs the files too, and so belongs to
 * neither source. */
#include "findings/files.h"
#include "findings/rules.h"
#include "sources/imports/tables.h"
#include "sources/io/tables.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_NAMED = 3,
    MANY_LOOKUPS = 100, /* for each rank */
};

/* Of the time in loading: for a cause to be the one that the advice is on, and for a load to be
 * named. */
#define MAIN_SHARE 0.4
#define NAMED_SHARE 0.1
/* CPython compiles 1 to 3 MB a second, so a small module that takes long is slow otherwise. */
#define MOST_COMPILING_NS_PER_BYTE 1000

static double per_rank_s(const struct survey *s, int64_t ns)
{
    return (double)ns / 1e9 / (double)s->digest->ranks;
}

static bool has_share(int64_t ns, double share, const struct import_row *whole)
{
    return (double)ns >= share * (double)whole->time_ns;
}

/* One row for each statement, costliest first, with the package that took most of it. */
static struct table statements_of(const struct table *rows)
{
    struct table statements = {rows->schema};
    for (size_t first = 0, end; first < rows->count; first = end) {
        const struct import_row *top = table_row(rows, first), *row;
        struct import_row sum = *top;
        for (end = first + 1;
             end < rows->count && !imports_compare_statements(&sum, row = table_row(rows, end));
             end++) {
            import_row_add(&sum, row);
            top = row->time_ns > top->time_ns ? row : top;
        }
        sum.package = has_share(top->time_ns, MAIN_SHARE, &sum) ? top->package : "";
        if (sum.kind != IMPORT_OF_OTHERS)
            table_append(&statements, &sum);
    }
    table_sort(&statements, imports_compare_costliest_first);
    return statements;
}

static const char *say_load(struct survey *s, const struct import_row *row)
{
    const char *name = say_name(s, row->statement);
    const char *time = say(s, "%s", TIME(per_rank_s(s, row->time_ns)));
    if (row->kind != IMPORT_OF_MODULE)
        return say(s, "%s %s (%s)",
                   row->kind == IMPORT_AT_START ? "the constructors of" : "dlopen of", name, time);
    size_t length = strlen(row->package);
    bool is_own = strncmp(row->statement, row->package, length) == 0 &&
                  (!length || !row->statement[length] || row->statement[length] == '.');
    return say(
        s, "import %s%s (%s%s)", name,
        row->line == NOT_KNOWN ? "" : say(s, " at %s:%" PRId64, say_name(s, row->file), row->line),
        time, is_own ? "" : say(s, ", chiefly in %s", say_name(s, row->package)));
}

static const char *say_costliest(struct survey *s, const struct table *statements,
                                 const struct import_row *all)
{
    const char *text = "";
    for (size_t i = 0; i < statements->count && i < MOST_NAMED; i++) {
        const struct import_row *row = table_row(statements, i);
        if (!i || has_share(row->time_ns, NAMED_SHARE, all))
            text = say(s, "%s%s %s", text, i ? "," : " Costliest:", say_load(s, row));
    }
    return *text ? say(s, "%s.", text) : "";
}

/* Imports are mostly lookups, so this is the one that has most of those. */
static const struct file_row *file_system_of_imports(const struct survey *s)
{
    const struct file_row *top = NULL;
    FOR_EACH_ROW (const struct file_row, row, io_table(s->step, FILE_SYSTEMS_TABLE))
        if (row->io.metadata_ns > (top ? top->io.metadata_ns : 0))
            top = row;
    return top;
}

static void blame_files(struct survey *s, const struct import_row *all, bool is_python,
                        struct finding_row *finding)
{
    const struct file_row *system = file_system_of_imports(s);
    int64_t failed = system ? system->io.failed_lookups / s->digest->ranks : 0;
    finding->evidence = say(s, "%s Calls on files take %s of it.", finding->evidence,
                            PERCENT((double)all->file_ns / (double)all->time_ns));
    if (system)
        finding->evidence = say(
            s, "%s Lookups take longest on %s%s.", finding->evidence, say_file_system(s, system),
            failed >= MANY_LOOKUPS ? say(s, ", where %s fail for each rank", COUNT(failed)) : "");
    bool is_searching = failed >= MANY_LOOKUPS &&
                        (double)system->io.failed_ns >= MAIN_SHARE * (double)system->io.metadata_ns;
    const char *search = !is_searching ? ""
                         : is_python
                             ? "Take folders that the program does not need out of PYTHONPATH "
                               "and sys.path: each is searched for every package. "
                             : "Shorten the search paths that the libraries use. ";
    finding->next_step =
        say(s, "%s%s", search,
            system && file_system_is_shared(system)
                ? "Keep the installation off the shared file system: pack it into one container or "
                  "SquashFS image, or unpack an archive of it into $TMPDIR on each node."
                : "Load only what the run needs, or do more work in each run.");
}

static int64_t most_compiling_ns(const struct table *rows)
{
    double sum_ns = 0;
    FOR_EACH_ROW (const struct import_row, row, rows)
        sum_ns +=
            fmin((double)row->cpu_ns, (double)row->uncached_bytes * MOST_COMPILING_NS_PER_BYTE);
    return whole_ns(sum_ns / 1e9);
}

static void blame_compiling(struct survey *s, const struct import_row *all,
                            struct finding_row *finding)
{
    int64_t modules = (all->uncached + s->digest->ranks - 1) / s->digest->ranks;
    finding->evidence =
        say(s, "%s Each start compiles %s of source in %s module%s, as no .pyc is kept.",
            finding->evidence, SIZE(all->uncached_bytes / s->digest->ranks), COUNT(modules),
            plural(modules));
    finding->next_step =
        "Compile once, with python -m compileall FOLDER. If that folder is read-only, "
        "set PYTHONPYCACHEPREFIX to one of your own, and unset PYTHONDONTWRITEBYTECODE.";
}

static void blame_the_rest(struct survey *s, const struct import_row *all, bool is_python,
                           struct finding_row *finding)
{
    const char *in_files = survey_had(s, FEATURE_IO)
                               ? say(s, " and %s in calls on files",
                                     PERCENT((double)all->file_ns / (double)all->time_ns))
                               : "";
    finding->evidence = say(s, "%s Of that time, %s is on a CPU%s.", finding->evidence,
                            PERCENT((double)all->cpu_ns / (double)all->time_ns), in_files);
    finding->next_step =
        is_python
            ? "Import a heavy module inside the function that needs it, and move work out of the "
              "top level of your own modules. Or do more in each run, so that it is paid less "
              "often."
            : "Load only the libraries that the run needs (link with -Wl,--as-needed), and move "
              "work out of their constructors. Or do more in each run, so that it is paid less "
              "often.";
}

/* That belongs to `cpu_wait`: on a crowded node, importing less is no cure. */
static double cpu_wait_in_s(const struct survey *s, const struct import_row *all)
{
    double cpu_s = per_rank_s(s, all->cpu_ns), time_s = per_rank_s(s, all->time_ns);
    double likely_s = cpu_s * s->starved_share / (1 - s->starved_share);
    double most_s = time_s - fmax(cpu_s, per_rank_s(s, all->file_ns));
    return fmax(fmin(fmin(likely_s, most_s), s->losses.of[LOSS_CPU_WAIT].own_s), 0);
}

static void find_slow_imports(struct survey *s, struct finding_row *finding)
{
    const struct table *rows = imports_table(s->step);
    struct import_row all = {0};
    int64_t python_ns = 0;
    FOR_EACH_ROW (const struct import_row, row, rows) {
        import_row_add(&all, row);
        python_ns = add_counts(python_ns, row->kind == IMPORT_OF_MODULE ? row->time_ns : 0);
    }
    if (!all.time_ns || s->digest->ranks < 1)
        return;
    struct table statements = statements_of(rows);
    bool is_python = has_share(python_ns, MAIN_SHARE, &all);
    double time_s = per_rank_s(s, all.time_ns), cpu_wait_s = cpu_wait_in_s(s, &all);
    finding->stake_s = time_s - cpu_wait_s;
    finding->title =
        is_python ? "Importing Python's modules takes long" : "Loading libraries takes long";
    finding->evidence =
        say(s, "%s spends %s on it%s.%s",
            s->digest->ranks > 1 ? "On average, a rank" : "The program", TIME(time_s),
            cpu_wait_s >= NAMED_SHARE * time_s
                ? say(s, ", of which it waits about %s for a CPU", TIME(cpu_wait_s))
                : "",
            say_costliest(s, &statements, &all));
    if (has_share(all.file_ns, MAIN_SHARE, &all))
        blame_files(s, &all, is_python, finding);
    else if ((double)most_compiling_ns(rows) >= MAIN_SHARE * (double)all.cpu_ns && all.uncached)
        blame_compiling(s, &all, finding);
    else
        blame_the_rest(s, &all, is_python, finding);
    table_clear(&statements);
}

const struct rule import_rules[] = {
    {"slow_imports", find_slow_imports, STAGE_LAUNCH, OF_IMPORTS, 0.1},
    {0},
};

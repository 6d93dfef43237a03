#include "caliper/config/catalogue.h"

#include "caliper/config/filter.h"
#include "caliper/config/manager.h"
#include "journal/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum group {
    OF_ALL = 1 << 0,
    OF_REGIONS = 1 << 1,
    OF_METRICS = 1 << 2,
    OF_TEXT = 1 << 3,
    OF_TREE = 1 << 4,
    OF_PROFILE = 1 << 5,
    OF_LOOPS = 1 << 6,
    OF_TRACE = 1 << 7,
    OF_GPU = 1 << 8,
    OF_SAMPLES = 1 << 9,
    REPORT = OF_ALL | OF_REGIONS | OF_METRICS | OF_TEXT | OF_TREE,
    PROFILE = OF_ALL | OF_REGIONS | OF_METRICS | OF_PROFILE,
};

#define NOT_PER_REGION "jobprof measures that for the whole rank; see `jobprof report`"
#define NO_SAMPLE_FILE "use --profile=sample, and then `jobprof export --format pprof`"
#define ALWAYS_RESOLVED "Functions, modules and lines are always shown"
#define NO_COUNTERS "jobprof reads only cycles and instructions, with sample-report"
#define NO_FORWARDING "jobprof reads such ranges, and does not send them"
#define WITH_FILES "Include the bytes that each region reads and writes, and their rates"
#define NO_ORDER "regions are always in the order of their times"

/* clang-format off */
/* Both are in alphabetical order. */
static const struct config configs[] = {
    {"cuda-activity-profile", PROFILE, FEATURE_GPU, "Write each rank's regions and GPU work to a file"},
    {"cuda-activity-report", REPORT | OF_GPU, FEATURE_GPU, "Print the regions and their GPU work"},
    {"event-trace", OF_ALL | OF_REGIONS | OF_TRACE, FEATURE_TRACE, "Write a timeline for Perfetto"},
    {"hatchet-region-profile", PROFILE, 0, "Another name for runtime-profile"},
    {"hatchet-sample-profile", .description = NO_SAMPLE_FILE, .is_refused = true},
    {"loop-report", OF_ALL | OF_METRICS | OF_TEXT | OF_LOOPS, 0, "Print the times of loops' iterations"},
    {"mpi-report", OF_ALL | OF_REGIONS | OF_TEXT, FEATURE_MPI, "Print the times of MPI calls"},
    {"nvprof", .description = NO_FORWARDING, .is_refused = true},
    {"nvtx", .description = NO_FORWARDING, .is_refused = true},
    {"openmp-report", REPORT, FEATURE_MPI, "Print the regions and the busy times of OpenMP's threads"},
    {"rocm-activity-profile", PROFILE, FEATURE_GPU, "Write each rank's regions and GPU work to a file"},
    {"rocm-activity-report", REPORT | OF_GPU, FEATURE_GPU, "Print the regions and their GPU work"},
    {"roctx", .description = NO_FORWARDING, .is_refused = true},
    {"runtime-profile", PROFILE, 0, "Write each rank's regions to a file, for Hatchet and Thicket"},
    {"runtime-report", REPORT, 0, "Print the times of regions"},
    {"sample-profile", .description = NO_SAMPLE_FILE, .is_refused = true},
    {"sample-report", REPORT | OF_SAMPLES, FEATURE_SAMPLE | FEATURE_MPI,
        "Print the regions, and the sampled functions, call paths and lines"},
    {"spot", .description = "use runtime-profile, which Hatchet and Thicket read too", .is_refused = true},
};

static const struct option options[] = {
    {"aggregate_across_ranks", OF_TEXT | OF_PROFILE, OPTION_FLAG,
        "If false, each MPI rank has an output of its own"},
    {"calc.inclusive", OF_TREE, OPTION_FLAG, "Inclusive and exclusive times are both always shown"},
    {"callpath", OF_SAMPLES, OPTION_FLAG, "Call paths are always shown"},
    {"comm.stats", OF_METRICS, OPTION_REFUSED, "use profile.mpi, which counts calls and bytes"},
    {"cuda.activities", OF_TRACE, OPTION_FLAG, "Include GPU work", FEATURE_GPU},
    {"cuda.gputime", OF_METRICS, OPTION_FLAG, "Include GPU work", FEATURE_GPU},
    {"cuda.memcpy", OF_METRICS, OPTION_FLAG, "Include GPU work, with its copies", FEATURE_GPU},
    {"exclude_regions", OF_REGIONS, OPTION_FILTER, "Leave these regions out"},
    {"include_branches", OF_REGIONS, OPTION_FILTER, "Only these regions, and what is inside them"},
    {"include_regions", OF_REGIONS, OPTION_FILTER, "Only these regions"},
    {"io.bytes", OF_METRICS, OPTION_FLAG, WITH_FILES, FEATURE_IO},
    {"io.bytes.read", OF_METRICS, OPTION_FLAG, WITH_FILES, FEATURE_IO},
    {"io.bytes.written", OF_METRICS, OPTION_FLAG, WITH_FILES, FEATURE_IO},
    {"io.read.bandwidth", OF_METRICS, OPTION_FLAG, WITH_FILES, FEATURE_IO},
    {"io.write.bandwidth", OF_METRICS, OPTION_FLAG, WITH_FILES, FEATURE_IO},
    {"iteration_interval", OF_LOOPS, OPTION_COUNT, "At least this many iterations in each row"},
    {"level", OF_REGIONS, OPTION_LEVEL, "Only regions of at least this level: phase, or 0 to 7"},
    {"loop.stats", OF_TREE, OPTION_FLAG, "Add a table of the loops"},
    {"main_thread_only", OF_REGIONS, OPTION_FLAG, "Leave other threads out"},
    {"max_column_width", OF_TEXT, OPTION_COUNT, "The most columns that a name may take"},
    {"mem.highwatermark", OF_METRICS, OPTION_REFUSED, NOT_PER_REGION},
    {"mem.pages", OF_METRICS, OPTION_REFUSED, NOT_PER_REGION},
    {"mpi.exclude", OF_REGIONS, OPTION_FILTER, "Leave these MPI calls out"},
    {"mpi.include", OF_REGIONS, OPTION_FILTER, "Only these MPI calls"},
    {"mpi.message.count", OF_TREE, OPTION_FLAG, "Include MPI calls, with their counts", FEATURE_MPI},
    {"mpi.message.size", OF_TREE, OPTION_FLAG, "Include MPI calls, with their bytes", FEATURE_MPI},
    {"node.order", OF_METRICS, OPTION_REFUSED, NO_ORDER},
    {"order_as_visited", OF_TREE, OPTION_REFUSED, NO_ORDER},
    {"order_by_time", OF_TREE, OPTION_FLAG, "Regions are always in the order of their times"},
    {"outdir", OF_TRACE, OPTION_TEXT, "The output's folder"},
    {"output", OF_ALL, OPTION_TEXT, "A file, stdout or stderr"},
    {"output.append", OF_TEXT, OPTION_FLAG, "If false, replace the file"},
    {"output.format", OF_PROFILE, OPTION_FORMAT, "cali (or hatchet), or json-split"},
    {"papi.counters", OF_TRACE, OPTION_REFUSED, NO_COUNTERS},
    {"print.metadata", OF_TEXT, OPTION_FLAG, "Add the run's metadata"},
    {"profile.cuda", OF_REGIONS, OPTION_FLAG, "Include GPU work", FEATURE_GPU},
    {"profile.hip", OF_REGIONS, OPTION_FLAG, "Include GPU work", FEATURE_GPU},
    {"profile.kokkos", OF_REGIONS, OPTION_FLAG, "Kokkos is included if it starts after the config"},
    {"profile.mpi", OF_REGIONS, OPTION_FLAG, "Include MPI calls", FEATURE_MPI},
    {"region.count", OF_METRICS, OPTION_FLAG, "Calls are always shown"},
    {"region.stats", OF_TREE, OPTION_FLAG, "Add a table of the shortest and longest visits"},
    {"rocm.activities", OF_TRACE, OPTION_FLAG, "Include GPU work", FEATURE_GPU},
    {"rocm.gputime", OF_METRICS, OPTION_FLAG, "Include GPU work", FEATURE_GPU},
    {"sample.frequency", OF_SAMPLES | OF_TRACE, OPTION_COUNT,
        "Samples a second, unless the job is being profiled already"},
    {"sampling", OF_TRACE, OPTION_FLAG, "Include sampled call paths", FEATURE_SAMPLE},
    {"show_kernels", OF_GPU, OPTION_FLAG, "If false, leave the tables of GPU work out"},
    {"source.function", OF_SAMPLES, OPTION_FLAG, ALWAYS_RESOLVED},
    {"source.location", OF_SAMPLES, OPTION_FLAG, ALWAYS_RESOLVED},
    {"source.module", OF_SAMPLES, OPTION_FLAG, ALWAYS_RESOLVED},
    {"summary", OF_LOOPS, OPTION_FLAG, "If false, leave the table of loops out"},
    {"target_loops", OF_LOOPS, OPTION_TEXT, "Only these loops get a series"},
    {"time.exclusive", OF_TREE, OPTION_FLAG, "Inclusive and exclusive times are both always shown"},
    {"time.inclusive", OF_PROFILE | OF_TRACE, OPTION_FLAG, "Inclusive times are always written"},
    {"time_interval", OF_LOOPS, OPTION_SECONDS, "At least this many seconds in a row, on average"},
    {"timeseries", OF_LOOPS, OPTION_FLAG, "If false, leave the series out"},
    {"timeseries.maxrows", OF_LOOPS, OPTION_COUNT, "The most rows of a series: 20, or with 0 all"},
    {"topdown.all", OF_METRICS, OPTION_REFUSED, NO_COUNTERS},
    {"topdown.toplevel", OF_METRICS, OPTION_REFUSED, NO_COUNTERS},
    {"trace.cuda", OF_TRACE, OPTION_FLAG, "Include GPU work", FEATURE_GPU},
    {"trace.hip", OF_TRACE, OPTION_FLAG, "Include GPU work", FEATURE_GPU},
    {"trace.io", OF_TRACE, OPTION_FLAG, "Include calls on files", FEATURE_IO},
    {"trace.kokkos", OF_TRACE, OPTION_FLAG, "Kokkos is included if it starts after the config"},
    {"trace.mpi", OF_TRACE, OPTION_FLAG, "Include MPI calls", FEATURE_MPI},
    {"trace.openmp", OF_TRACE, OPTION_FLAG, "Parallel regions are always included"},
    {"use.mpi", OF_PROFILE, OPTION_FLAG, "If false, each MPI rank has an output of its own"},
};
/* clang-format on */

#define END_OF(table) ((table) + sizeof(table) / sizeof *(table))

size_t config_number(const struct config *config)
{
    _Static_assert(sizeof configs <= MOST_CONFIGS * sizeof *configs, "each has a number");
    return (size_t)(config - configs);
}

const struct config *config_named(const char *name)
{
    for (const struct config *config = configs; name && config < END_OF(configs); config++)
        if (strcmp(config->name, name) == 0)
            return config;
    return NULL;
}

const struct option *option_named(const char *name)
{
    for (const struct option *option = options; option < END_OF(options); option++)
        if (strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

static bool is_digits(const char *text, size_t most)
{
    return *text && !text[strspn(text, "0123456789")] && strlen(text) <= most;
}

/* Returns "true", "false", or NULL for neither. */
static const char *truth_of(const char *value)
{
    if (is_digits(value, SIZE_MAX))
        return value[strspn(value, "0")] ? "true" : "false";
    if (strcasecmp(value, "true") == 0 || strcasecmp(value, "t") == 0)
        return "true";
    return strcasecmp(value, "false") == 0 || strcasecmp(value, "f") == 0 ? "false" : NULL;
}

/* Not by strtod, which goes by the program's locale. */
static bool is_decimal(const char *text)
{
    size_t whole = strspn(text, "0123456789");
    return text[whole] == '.' ? is_digits(text + whole + 1, 9) : is_digits(text, 9);
}

static const char *checked_filter(const struct option *option, const char *value,
                                  struct reader *reader)
{
    struct reader own = {value};
    struct name_filter filter = {0};
    if (!filter_read(&filter, &own))
        reader_fail(reader, "%s: %s", option->name, own.error);
    filter_destroy(&filter);
    return *own.error ? NULL : value;
}

static const char *checked(const struct option *option, const char *value, struct reader *reader)
{
    const char *truth = truth_of(value);
    switch (option->type) {
    case OPTION_FLAG:
        return truth;
    case OPTION_COUNT:
        return is_digits(value, 9) ? value : NULL;
    case OPTION_SECONDS:
        return is_decimal(value) ? value : NULL;
    case OPTION_FILTER:
        return checked_filter(option, value, reader);
    case OPTION_LEVEL:
        return strcmp(value, "phase") == 0           ? "4"
               : is_digits(value, 1) && *value < '8' ? value
                                                     : NULL;
    case OPTION_FORMAT:
        if (strcmp(value, "cali") == 0 || strcmp(value, "hatchet") == 0)
            return "cali";
        if (strcmp(value, "json-split") != 0)
            reader_fail(reader, "output.format=%s is not supported: use cali or json-split", value);
        return *reader->error ? NULL : value;
    case OPTION_REFUSED:
        if (!truth || strcmp(truth, "false") != 0)
            reader_fail(reader, "%s is not supported: %s", option->name, option->description);
        return *reader->error ? NULL : truth;
    default:
        return value;
    }
}

char *option_check(const struct option *option, const char *value, struct reader *reader)
{
    const char *good = checked(option, value, reader);
    char *copy = good ? strdup(good) : NULL;
    if (!good)
        reader_fail(reader, "Invalid value \"%s\" for %s", value, option->name);
    else if (!copy)
        reader_fail(reader, "Out of memory");
    return copy;
}

bool config_check_output(const struct config *config, const char *path, struct reader *reader)
{
    const char *ending = strrchr(path, '.');
    return !(config->groups & OF_TRACE) || !ending || strcmp(ending, ".cali") != 0 ||
           reader_fail(reader, "%s cannot write a .cali file: end output in .pftrace or .json",
                       config->name);
}

const char *jobprof_private_config_name(size_t index)
{
    for (const struct config *config = configs; config < END_OF(configs); config++)
        if (!config->is_refused && index-- == 0)
            return config->name;
    return NULL;
}

const char *jobprof_private_config_description(const char *name)
{
    const struct config *config = config_named(name);
    return config && !config->is_refused ? config->description : "";
}

char *jobprof_private_config_documentation(const char *name)
{
    const struct config *config = config_named(name);
    if (!config || config->is_refused)
        return format_text("%s\n  (Not available%s%s)", name ? name : "", config ? ": " : "",
                           config ? config->description : "");
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fprintf(out, "%s\n %s\n  Options:\n", name, config->description);
    for (const struct option *option = options; option < END_OF(options); option++)
        if (config_takes(config, option) && option->type != OPTION_REFUSED)
            fprintf(out, "   %-24s%s\n", option->name, option->description);
    fclose(out);
    return text;
}

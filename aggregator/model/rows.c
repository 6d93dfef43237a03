#include "model/rows.h"

#include "model/columns.h"

#include <math.h>
#include <string.h>

/* clang-format off */

#define ROW struct launch_row
static const struct column launch_columns[] = {
    TEXT(launch_id), TEXT(job_id), TEXT(job_name), TEXT(user), TEXT(step_id), TEXT(command),
    TEXT(features), INTEGER(ranks), TEXT_SINCE_3(account), TEXT_SINCE_3(executable),
};
const struct schema launch_schema = SCHEMA_OF(ROW, launch_columns);
#undef ROW

#define ROW struct setting_row
static const struct column setting_columns[] = {TEXT(key), TEXT(value), TEXT(source)};
const struct schema setting_schema = SCHEMA_OF(ROW, setting_columns);
#undef ROW

#define ROW struct rank_row
static const struct column rank_columns[] = {
    INTEGER(rank), TEXT(node), TEXT(host), INTEGER(pid), TEXT(cpus), TEXT(command),
    TEXT(mpi_library), TEXT(pmix_namespace),
    INTEGER(instrumented), INTEGER(uses_mpi), INTEGER(complete),
    TEXT(ended), INTEGER(exit_code), INTEGER(signal),
    SECONDS(start_unix_s), SECONDS(end_unix_s), SECONDS(elapsed_s), SECONDS(paused_s),
    SECONDS(window_s), SECONDS(mpi_s), SECONDS(init_s), SECONDS(init_pmix_s), SECONDS(finalize_s),
    SECONDS_SINCE_2(gpu_call_s), SECONDS_SINCE_2(gpu_wait_s),
    SECONDS(user_cpu_s), SECONDS(system_cpu_s),
    BYTES(peak_memory_bytes), BYTES(read_bytes), BYTES(written_bytes),
    SINCE_3("node_cpus", COLUMN_INTEGER, allocation.cpus, NULL),
    SINCE_3("node_cores", COLUMN_INTEGER, allocation.cores, NULL),
    SINCE_3("node_usable_cpus", COLUMN_INTEGER, allocation.usable_cpus, NULL),
    SINCE_3("node_memory_bytes", COLUMN_INTEGER, allocation.memory_bytes, "B"),
    SINCE_3("node_memory_source", COLUMN_TEXT, allocation.memory_source, NULL),
    SINCE_4("openmp_threads", COLUMN_INTEGER, openmp.threads, NULL),
    SINCE_4("openmp_region_s", COLUMN_REAL, openmp.region_s, "s"),
    SINCE_4("openmp_useful_s", COLUMN_REAL, openmp.useful_s, "s"),
    SINCE_4("openmp_serial_s", COLUMN_REAL, openmp.serial_s, "s"),
    SINCE_4("openmp_overhead_s", COLUMN_REAL, openmp.overhead_s, "s"),
    SINCE_5("sample_hz", COLUMN_INTEGER, sample_hz, "Hz"),
    SINCE_5("has_counters", COLUMN_INTEGER, has_counters, NULL),
    SINCE_5("is_checkpoint", COLUMN_INTEGER, is_checkpoint, NULL),
    SINCE_5("was_running", COLUMN_INTEGER, was_running, NULL),
    SINCE_5("memory_growth", COLUMN_REAL, memory_growth, "B/s"),
};
const struct schema rank_schema = SCHEMA_OF(ROW, rank_columns);
#undef ROW

const char *const kind_labels[] = {
    [KIND_REGION] = "region", [KIND_MPI] = "mpi", [KIND_PMIX] = "pmix",
    [KIND_GPU_CALL] = "gpu_call", [KIND_GPU_WAIT] = "gpu_wait",
    [KIND_KERNEL] = "kernel", [KIND_COPY] = "copy", [KIND_MEMSET] = "memset", NULL,
    [KIND_FUNCTION] = "function",
};

#define TREE_COLUMNS \
    NESTED("parent", COLUMN_INTEGER, key.parent, NULL), \
    {"kind", COLUMN_LABEL, offsetof(ROW, key.kind), NULL, 0, kind_labels}, \
    NESTED("name", COLUMN_TEXT, key.name, NULL), \
    TOTALS_COLUMNS
#define TOTALS_COLUMNS \
    NESTED("calls", COLUMN_INTEGER, totals.calls, NULL), \
    NESTED("bytes_sent", COLUMN_INTEGER, totals.bytes_sent, "B"), \
    NESTED("bytes_received", COLUMN_INTEGER, totals.bytes_received, "B"), \
    NESTED("shortest_s", COLUMN_REAL, totals.shortest_s, "s"), \
    NESTED("longest_s", COLUMN_REAL, totals.longest_s, "s")

#define ROW struct tree_row
static const struct column tree_columns[] = {
    TREE_COLUMNS, SECONDS(time_s), SECONDS(self_s), SECONDS(mpi_s), SECONDS_SINCE_2(gpu_s),
};
const struct schema tree_schema = SCHEMA_OF(ROW, tree_columns);
#undef ROW

#define SPREAD(COLUMN, field) SPREAD_COLUMNS_OF(COLUMN, #field, field)

#define ROW struct merged_row
static const struct column merged_columns[] = {
    TREE_COLUMNS, INTEGER(ranks),
    SPREAD(NESTED, time), SPREAD(NESTED, self), SPREAD(NESTED, mpi), SPREAD(SINCE_2, gpu),
    SPREAD(SINCE_3, compute),
};
const struct schema merged_schema = SCHEMA_OF(ROW, merged_columns);
#undef ROW

#define ROW struct size_row
static const struct column size_columns[] = {INTEGER(node), BYTES(from_bytes), INTEGER(messages)};
const struct schema size_schema = SCHEMA_OF(ROW, size_columns);
#undef ROW

#define ROW struct duration_row
static const struct column duration_columns[] = {
    INTEGER(node), INTEGER_COLUMN(ROW, from_ns, "ns"), INTEGER(operations),
};
const struct schema duration_schema = SCHEMA_OF(ROW, duration_columns);
#undef ROW

#define ROW struct stream_row
static const struct column stream_columns[] = {
    INTEGER(node), TEXT(backend), INTEGER(device), INTEGER(stream), INTEGER(calls),
    BYTES(bytes), BYTES(least_bytes), BYTES(most_bytes),
    SECONDS(time_s), SECONDS(shortest_s), SECONDS(longest_s), SECONDS(stddev_s),
};
const struct schema stream_schema = SCHEMA_OF(ROW, stream_columns);
#undef ROW

#define ROW struct rank_tree_row
static const struct column rank_tree_columns[] = {
    INTEGER(rank), INTEGER(node), TOTALS_COLUMNS,
    SECONDS(time_s), SECONDS(self_s), SECONDS(mpi_s), SECONDS(gpu_s),
};
const struct schema rank_tree_schema = SCHEMA_OF(ROW, rank_tree_columns);
#undef ROW

#define ROW struct device_row
static const struct column device_columns[] = {
    INTEGER(rank), TEXT(backend), INTEGER(device), TEXT(id), TEXT(model), INTEGER(allotted),
    INTEGER(operations), SECONDS(busy_s), SECONDS(kernel_s), SECONDS(window_busy_s),
    SECONDS(window_kernel_s),
};
const struct schema device_schema = SCHEMA_OF(ROW, device_columns);
#undef ROW

#define ROW struct peer_row
static const struct column peer_columns[] = {
    INTEGER(rank), INTEGER(peer), INTEGER(messages), BYTES(bytes),
};
const struct schema peer_schema = SCHEMA_OF(ROW, peer_columns);
#undef ROW

#define ROW struct timeline_row
static const struct column timeline_columns[] = {
    INTEGER(rank), SECONDS(offset_s), SECONDS(span_s), SECONDS(bin_s),
    {"mpi_s", COLUMN_REAL, offsetof(ROW, mpi_s), "s", TIMELINE_BINS, NULL},
};
const struct schema timeline_schema = SCHEMA_OF(ROW, timeline_columns);
#undef ROW

#define ROW struct thread_row
static const struct column thread_columns[] = {
    INTEGER(rank), INTEGER(pid), INTEGER(tid), SECONDS(mpi_s), INTEGER(inside), SECONDS(inside_s),
    INTEGER(peer), INTEGER(tag), INTEGER(communicator),
};
const struct schema thread_schema = SCHEMA_OF(ROW, thread_columns);
#undef ROW

#define ROW struct communicator_row
static const struct column communicator_columns[] = {
    INTEGER(rank), INTEGER(id), TEXT(name), INTEGER(size), INTEGER(own_rank), INTEGER(collectives),
    INTEGER(freed),
};
const struct schema communicator_schema = SCHEMA_OF(ROW, communicator_columns);
#undef ROW

#define ROW struct metadata_row
static const struct column metadata_columns[] = {INTEGER(rank), TEXT(key), TEXT(value)};
const struct schema metadata_schema = SCHEMA_OF(ROW, metadata_columns);
#undef ROW

#define ROW struct warning_row
static const struct column warning_columns[] = {INTEGER(rank), TEXT(text), INTEGER(count)};
const struct schema warning_schema = SCHEMA_OF(ROW, warning_columns);
#undef ROW

#define ROW struct merge_row
static const struct column merge_columns[] = {INTEGER(files)};
const struct schema merge_schema = SCHEMA_OF(ROW, merge_columns);
#undef ROW

/* clang-format on */

int64_t whole_ns(double seconds)
{
    return seconds > 0 && seconds < 9e9 ? llround(seconds * 1e9) : 0;
}

void tree_totals_add(struct tree_totals *totals, const struct tree_totals *more)
{
    if (more->calls) {
        totals->shortest_s =
            totals->calls ? fmin(totals->shortest_s, more->shortest_s) : more->shortest_s;
        totals->longest_s = fmax(totals->longest_s, more->longest_s);
    }
    totals->calls = add_counts(totals->calls, more->calls);
    totals->bytes_sent = add_counts(totals->bytes_sent, more->bytes_sent);
    totals->bytes_received = add_counts(totals->bytes_received, more->bytes_received);
}

static int compare_sizes(const void *first, const void *second)
{
    const struct size_row *a = first, *b = second;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->from_bytes, b->from_bytes);
}

static bool fold_size(void *kept, const void *next)
{
    if (compare_sizes(kept, next) != 0)
        return false;
    struct size_row *row = kept;
    row->messages = add_counts(row->messages, ((const struct size_row *)next)->messages);
    return true;
}

void sizes_fold(struct table *sizes)
{
    table_fold(sizes, compare_sizes, fold_size);
}

static int compare_durations(const void *first, const void *second)
{
    const struct duration_row *a = first, *b = second;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->from_ns, b->from_ns);
}

static bool fold_duration(void *kept, const void *next)
{
    if (compare_durations(kept, next) != 0)
        return false;
    struct duration_row *row = kept;
    row->operations = add_counts(row->operations, ((const struct duration_row *)next)->operations);
    return true;
}

void durations_fold(struct table *durations)
{
    table_fold(durations, compare_durations, fold_duration);
}

static int compare_metadata(const void *first, const void *second)
{
    const struct metadata_row *a = first, *b = second;
    int order = strcmp(a->key, b->key);
    return order ? order : COMPARE(a->rank, b->rank);
}

static bool has_same_key(void *kept, const void *next)
{
    return strcmp(((struct metadata_row *)kept)->key, ((const struct metadata_row *)next)->key) ==
           0;
}

void metadata_fold(struct table *metadata)
{
    table_fold(metadata, compare_metadata, has_same_key);
}

#include "model/rows.h"

#include "model/columns.h"

#include <math.h>
#include <string.h>

/* clang-format off */

#define ROW struct launch_row
static const struct column launch_columns[] = {
    TEXT(launch_id), TEXT(job_id), TEXT(job_name), TEXT(user), TEXT(step_id), TEXT(command),
    TEXT(features), INTEGER(ranks), TEXT(account), TEXT(executable),
};
const struct schema launch_schema = SCHEMA_OF(ROW, launch_columns);
#undef ROW

#define ROW struct setting_row
static const struct column setting_columns[] = {TEXT(key), TEXT(value), TEXT(source)};
const struct schema setting_schema = SCHEMA_OF(ROW, setting_columns);
#undef ROW

#define ROW struct rank_row
#define SINCE_6(name, type, field, unit) {name, type, offsetof(ROW, field), unit, .since = 6}
#define SPLIT_COLUMN(part, key) SINCE_6("split_" key "_s", COLUMN_REAL, split.s[part], "s"),
static const struct column rank_columns[] = {
    INTEGER(rank), TEXT(node), TEXT(host), INTEGER(pid), TEXT(cpus), TEXT(command),
    TEXT(mpi_library), TEXT(pmix_namespace),
    INTEGER(instrumented), INTEGER(uses_mpi), INTEGER(complete),
    TEXT(ended), INTEGER(exit_code), INTEGER(signal),
    SECONDS(start_unix_s), SECONDS(end_unix_s), SECONDS(elapsed_s), SECONDS(paused_s),
    SECONDS(window_s), SECONDS(mpi_s), SECONDS(init_s), SECONDS(init_pmix_s), SECONDS(finalize_s),
    SECONDS(gpu_call_s), SECONDS(gpu_wait_s),
    SECONDS(user_cpu_s), SECONDS(system_cpu_s),
    BYTES(peak_memory_bytes), BYTES(read_bytes), BYTES(written_bytes),
    NESTED("node_cpus", COLUMN_INTEGER, allocation.cpus, NULL),
    NESTED("node_cores", COLUMN_INTEGER, allocation.cores, NULL),
    NESTED("node_usable_cpus", COLUMN_INTEGER, allocation.usable_cpus, NULL),
    NESTED("node_memory_bytes", COLUMN_INTEGER, allocation.memory_bytes, "B"),
    NESTED("node_memory_source", COLUMN_TEXT, allocation.memory_source, NULL),
    NESTED("openmp_threads", COLUMN_INTEGER, openmp.threads, NULL),
    NESTED("openmp_region_s", COLUMN_REAL, openmp.region_s, "s"),
    NESTED("openmp_useful_s", COLUMN_REAL, openmp.useful_s, "s"),
    NESTED("openmp_serial_s", COLUMN_REAL, openmp.serial_s, "s"),
    NESTED("openmp_overhead_s", COLUMN_REAL, openmp.overhead_s, "s"),
    NESTED("sample_hz", COLUMN_INTEGER, sample_hz, "Hz"),
    NESTED("has_counters", COLUMN_INTEGER, has_counters, NULL),
    NESTED("is_checkpoint", COLUMN_INTEGER, is_checkpoint, NULL),
    NESTED("was_running", COLUMN_INTEGER, was_running, NULL),
    NESTED("memory_growth", COLUMN_REAL, memory_growth, "B/s"),
    SPLIT_PART_LIST(SPLIT_COLUMN)
    SINCE_6("minor_faults", COLUMN_INTEGER, evidence.minor_faults, NULL),
    SINCE_6("major_faults", COLUMN_INTEGER, evidence.major_faults, NULL),
    SINCE_6("sleeps", COLUMN_INTEGER, evidence.sleeps, NULL),
    SINCE_6("preemptions", COLUMN_INTEGER, evidence.preemptions, NULL),
    SINCE_6("sleep_call_s", COLUMN_REAL, evidence.sleep_call_s, "s"),
    SINCE_6("child_wait_s", COLUMN_REAL, evidence.child_wait_s, "s"),
    SINCE_6("mpi_io_s", COLUMN_REAL, evidence.mpi_io_s, "s"),
    SINCE_6("busy_threads", COLUMN_INTEGER, evidence.busy_threads, NULL),
    SINCE_6("all_cpu_wait_s", COLUMN_REAL, evidence.all_cpu_wait_s, "s"),
    SINCE_6("is_interactive", COLUMN_INTEGER, evidence.is_interactive, NULL),
    SINCE_6("ran_launcher", COLUMN_INTEGER, evidence.ran_launcher, NULL),
};

void rank_split_without_looks(struct rank_row *rank)
{
    double *s = rank->split.s, left_s = rank->elapsed_s;
    for (int part = 0; part < SPLIT_PARTS; part++)
        s[part] = NAN;
    if (!isnan(rank->mpi_s)) {
        double in_mpi_s = rank->mpi_s + fmax(rank->init_s, 0) + fmax(rank->finalize_s, 0);
        left_s -= s[SPLIT_COMMUNICATION] = fmin(in_mpi_s, left_s);
    }
    if (!isnan(rank->gpu_wait_s))
        left_s -= s[SPLIT_GPU_WAIT] = fmin(rank->gpu_wait_s, left_s);
    s[SPLIT_UNEXPLAINED] = left_s;
    rank->evidence = (struct split_evidence){
        NOT_KNOWN, NOT_KNOWN, NOT_KNOWN, NOT_KNOWN, NAN, NAN, NAN, NOT_KNOWN, NAN, NOT_KNOWN, NOT_KNOWN};
}

static void upgrade_ranks(struct table *ranks)
{
    FOR_EACH_ROW (struct rank_row, rank, ranks)
        if (isnan(rank->split.s[SPLIT_UNEXPLAINED]))
            rank_split_without_looks(rank);
}

const struct schema rank_schema = {rank_columns, sizeof rank_columns / sizeof *rank_columns,
                                   sizeof(ROW), .upgrade = upgrade_ranks};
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
    TREE_COLUMNS, SECONDS(time_s), SECONDS(self_s), SECONDS(mpi_s), SECONDS(gpu_s),
};
const struct schema tree_schema = SCHEMA_OF(ROW, tree_columns);
#undef ROW

#define SPREAD(field) SPREAD_COLUMNS_OF(#field, field)

#define ROW struct merged_row
static const struct column merged_columns[] = {
    TREE_COLUMNS, INTEGER(ranks),
    SPREAD(time), SPREAD(self), SPREAD(mpi), SPREAD(gpu), SPREAD(compute),
};
const struct schema merged_schema = SCHEMA_OF(ROW, merged_columns);
#undef ROW

#define ROW struct size_row
static const struct column size_columns[] = {NODE(node), KEY(from_bytes, "B"), INTEGER(messages)};
const struct schema size_schema = SCHEMA_OF(ROW, size_columns);
#undef ROW

#define ROW struct rank_tree_row
static const struct column rank_tree_columns[] = {
    INTEGER(rank), NODE(node), TOTALS_COLUMNS,
    SECONDS(time_s), SECONDS(self_s), SECONDS(mpi_s), SECONDS(gpu_s),
};
const struct schema rank_tree_schema = SCHEMA_OF(ROW, rank_tree_columns);
#undef ROW

#define ROW struct peer_row
static const struct column peer_columns[] = {
    KEY(rank, NULL), KEY(peer, NULL), INTEGER(messages), BYTES(bytes),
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
    INTEGER(rank), INTEGER(pid), INTEGER(tid), SECONDS(mpi_s), NODE_OR_NONE(inside),
    SECONDS(inside_s), INTEGER(peer), INTEGER(tag), INTEGER(communicator),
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

#define ROW struct merge_row
static const struct column merge_columns[] = {INTEGER(files)};
const struct schema merge_schema = SCHEMA_OF(ROW, merge_columns);
#undef ROW

/* clang-format on */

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

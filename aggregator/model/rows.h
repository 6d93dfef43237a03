/* The rows of a profile's tables. docs/file-format.md says what each column means. */
#ifndef MODEL_ROWS_H
#define MODEL_ROWS_H

#include "model/split.h"
#include "model/table.h"

enum {
    TIMELINE_BINS = 128,
    SIZE_BUCKETS = 42,
    MOST_RANKS = 1 << 24,
    MOST_TREE_DEPTH = 255,
};

/* Times are summed as these, so that the order makes no difference. 0 for one that is no time. */
static inline int64_t whole_ns(double seconds)
{
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and llround is a call */
    return seconds > 0 && seconds < 9e9 ? (int64_t)(seconds * 1e9 + 0.5) : 0;
}

struct launch_row {
    const char *launch_id, *job_id, *job_name, *user, *step_id, *command, *features;
    int64_t ranks;
    const char *account;
    const char *executable; /* as util/program_name.h has it */
};

struct setting_row {
    const char *key, *value, *source;
};

#define MEMORY_OF_SLURM "slurm"
#define MEMORY_OF_CGROUP "cgroup"
#define MEMORY_OF_NODE "node"

/* What a step may use on one node, for all its ranks there. 0 or less is not known. */
struct allocation {
    int64_t cpus, cores; /* that Slurm gave; a core can have several CPUs */
    int64_t usable_cpus; /* those that the launcher could run on, before it bound any rank */
    int64_t memory_bytes;
    const char *memory_source; /* a MEMORY_OF_, or "" */
};

/* Of a rank's outermost OpenMP regions, within its window. The last three are summed over threads.
 */
struct thread_times {
    int64_t threads; /* of its largest team; 0 or less if it had none */
    double region_s;
    double useful_s;   /* outside MPI and OpenMP's waits, the serial part included */
    double serial_s;   /* idle, outside the regions or beside a smaller team */
    double overhead_s; /* in regions, while even their busiest thread was not busy */
};

struct rank_row {
    int64_t rank;
    const char *node, *host, *cpus, *command, *mpi_library, *pmix_namespace, *ended;
    int64_t pid, instrumented, complete, uses_mpi, exit_code, signal;
    double start_unix_s, end_unix_s, elapsed_s, paused_s;
    double window_s, mpi_s, init_s, init_pmix_s, finalize_s;
    double gpu_call_s, gpu_wait_s; /* within the window; the first includes the second */
    double user_cpu_s, system_cpu_s;
    int64_t peak_memory_bytes, read_bytes, written_bytes;
    struct allocation allocation;
    struct thread_times openmp;
    int64_t sample_hz, has_counters;    /* 0 or less if it was not sampled, or has none */
    int64_t is_checkpoint, was_running; /* it may have ended before its step did */
    double memory_growth;               /* as series_memory_growth has it */
    struct time_split split;
    struct split_evidence evidence;
};

enum tree_kind {
    KIND_REGION,
    KIND_MPI,
    KIND_PMIX,
    KIND_GPU_CALL,
    KIND_GPU_WAIT,
    /* These are leaves, below the region that launched them, and their time is the device's. */
    KIND_KERNEL,
    KIND_COPY,
    KIND_MEMSET,
    KIND_FUNCTION =
        KIND_MEMSET + 2, /* only in comparisons, so its label lies past the list's end */
};

static inline bool kind_is_gpu_call(int64_t kind)
{
    return kind == KIND_GPU_CALL || kind == KIND_GPU_WAIT;
}

static inline bool kind_runs_on_device(int64_t kind)
{
    return kind >= KIND_KERNEL && kind <= KIND_MEMSET;
}

/* As files and reports spell them. */
extern const char *const kind_labels[];

/* How both kinds of tree row begin. A parent always comes before its children. */
struct tree_key {
    int64_t parent, kind;
    const char *name;
};

/* What adds up the same way over threads and over ranks. */
struct tree_totals {
    int64_t calls, bytes_sent, bytes_received;
    double shortest_s, longest_s;
};

/* One rank's. */
struct tree_row {
    struct tree_key key;
    struct tree_totals totals;
    double time_s, self_s, mpi_s;
    double gpu_s; /* the device time of all that was launched in it or below it */
};

/* A time over ranks. */
struct spread {
    double sum, min, mean, max;
    int64_t max_rank;
    __int128 sum_ns; /* while merging: exact, so the order of adding makes no difference */
};

struct merged_row {
    struct tree_key key;
    struct tree_totals totals;
    int64_t ranks;
    struct spread time, self, mpi, gpu;
    struct spread compute; /* a region's self time, less the MPI calls made directly in it */
};

struct size_row {
    int64_t node, from_bytes, messages;
};

/* A rank_row, and every row from here to metadata_row, begins with its rank. */
static inline int64_t row_rank(const void *row)
{
    return *(const int64_t *)row;
}

/* One rank's figures for a row of the step's tree. */
struct rank_tree_row {
    int64_t rank, node;
    struct tree_totals totals;
    double time_s, self_s, mpi_s, gpu_s;
};

struct peer_row {
    int64_t rank, peer, messages, bytes;
};

struct timeline_row {
    int64_t rank;
    double offset_s, span_s, bin_s, mpi_s[TIMELINE_BINS];
};

struct thread_row {
    int64_t rank, pid, tid, inside, peer, tag, communicator;
    double inside_s, mpi_s;
};

struct communicator_row {
    int64_t rank, id;
    const char *name;
    int64_t size, own_rank, collectives, freed;
};

struct metadata_row {
    int64_t rank;
    const char *key, *value;
};

struct merge_row {
    int64_t files;
};

extern const struct schema launch_schema, rank_schema, tree_schema, merged_schema, size_schema,
    peer_schema, timeline_schema, thread_schema, communicator_schema, metadata_schema, merge_schema,
    setting_schema, rank_tree_schema;

/* For a rank of format 5, or one whose threads left no times: fills in its split and evidence with
 * the time in MPI and the waits for a GPU, and leaves the rest as not measured. */
void rank_split_without_looks(struct rank_row *rank);

void tree_totals_add(struct tree_totals *totals, const struct tree_totals *more);

/* Sort by key, and keep the lowest rank's value of each. */
void metadata_fold(struct table *metadata);

#endif

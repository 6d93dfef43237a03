/* The rows of a profile's tables. docs/file-format.md says what each column means. */
#ifndef MODEL_ROWS_H
#define MODEL_ROWS_H

#include "model/moments.h"
#include "model/table.h"

/* An integer that was not measured, or no row. A real that was not measured is NaN. */
#define NOT_KNOWN INT64_C(-1)

enum {
    TIMELINE_BINS = 128,
    SIZE_BUCKETS = 42,
    MOST_RANKS = 1 << 24,
    MOST_TREE_DEPTH = 255,
};

/* Adds counts, of which either may be NOT_KNOWN. */
static inline int64_t add_counts(int64_t a, int64_t b)
{
    int64_t sum;
    if (a < 0 || b < 0)
        return NOT_KNOWN;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

/* Times are summed as these, so that the order makes no difference. 0 for one that is no time. */
int64_t whole_ns(double seconds);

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

/* The operations of a kernel or a direction, in all regions, that took from `from_ns` to less than
 * an eighth of a power of two more. `node` is any one of the tree's rows with its kind and name. */
struct duration_row {
    int64_t node, from_ns, operations;
};

/* The operations of one of the tree's rows on one stream. In a step, over all ranks. */
struct stream_row {
    int64_t node;
    const char *backend;
    int64_t device, stream; /* as each rank numbers them; NOT_KNOWN: the streams past the limit */
    int64_t calls, bytes, least_bytes, most_bytes;
    double time_s, shortest_s, longest_s, stddev_s;
    struct moments moments; /* not stored */
};

/* A rank_row, and every row from here to warning_row, begins with its rank. */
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

/* A GPU that a rank could see. Time during which several operations ran is booked once, to one of
 * their ranks, so a device's busy time is the sum over the rows with its node and `id`. */
struct device_row {
    int64_t rank;
    const char *backend;
    int64_t device;
    const char *id, *model;
    int64_t allotted; /* how many GPUs Slurm gave the step on this node */
    int64_t operations;
    double busy_s, kernel_s;               /* over the whole run */
    double window_busy_s, window_kernel_s; /* of what was launched within the rank's window */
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

struct warning_row {
    int64_t rank; /* NOT_KNOWN for the step as a whole */
    const char *text;
    int64_t count;
};

struct merge_row {
    int64_t files;
};

extern const struct schema launch_schema, rank_schema, tree_schema, merged_schema, size_schema,
    peer_schema, timeline_schema, thread_schema, communicator_schema, metadata_schema,
    warning_schema, merge_schema, setting_schema, duration_schema, stream_schema, device_schema,
    rank_tree_schema;

void tree_totals_add(struct tree_totals *totals, const struct tree_totals *more);

/* Sort by node and size, and add up rows that are alike in both. */
void sizes_fold(struct table *sizes);
void durations_fold(struct table *durations);

/* Sort by key, and keep the lowest rank's value of each. */
void metadata_fold(struct table *metadata);

#endif

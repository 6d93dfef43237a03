/* The journal's layout, shared by its writer and by the sealer.
 *
 * A journal is a header and then records, back to back. It is valid between any two stores:
 * a record gets its type only once it is filled, and each figure is a single word. Records
 * name each other by their offset in the file, and always point backwards. */
#ifndef JOURNAL_LAYOUT_H
#define JOURNAL_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define JOURNAL_MAGIC UINT64_C(0x4a464f5250424f4a) /* "JOBPROFJ" */

enum {
    JOURNAL_VERSION = 1,
    JOURNAL_MAX_BYTES = 256 << 20,
    JOURNAL_USUAL_BYTES = 32 << 20,
    JOURNAL_LEAST_BYTES = 64 << 10,
    JOURNAL_ALIGN = 64, /* a cache line: threads never share one */
    JOURNAL_NAME_MAX = 1023,
    JOURNAL_MAX_DEPTH = 200,
    JOURNAL_SIZE_BUCKETS = 42,
    JOURNAL_TIMELINE_BINS = 128,
    JOURNAL_UNKNOWN = -1, /* a rank, size or figure that nobody stated */
};

/* What a profile lacks, and why. Each has a count, and a sentence in the sealer. */
enum journal_gap {
    GAP_STRAY_END,
    GAP_UNCLOSED_REGION,
    GAP_REGION_DROPPED,
    GAP_NULL_NAME,
    GAP_METADATA,
    GAP_JOURNAL_FULL,
    GAP_RECEIVE_UNSIZED,
    GAP_RECEIVE_AS_POSTED,
    GAP_PMIX_UNTIMED,
    GAP_MPI_UNKNOWN,
    GAP_LIBRARY_UNBOUND,
    GAP_ROCTX_UNBOUND,
    GAP_PROGRAM_UNSEEN,
    GAP_GPU_DROPPED,
    GAP_GPU_UNFINISHED,
    GAP_GPU_UNTIMED,
    GAP_GPU_NO_ORIGIN,
    GAP_GPU_OVERLAP,
    GAP_GPU_OFF,
    GAP_VARIABLE_TAKEN,
    /* The rest are counted in records: journals outlive an upgrade, so the header is fixed. */
    GAP_STRAY_ITERATION,
    GAP_ITERATION_DROPPED,
    GAP_CALIPER_UNBOUND,
    GAP_TOOL_ASIDE,
    GAP_TASK_UNTIMED,
    GAP_LOOP_WHOLE,
    GAP_WORK_IGNORED,
    GAP_SEND_CANCELLED,
    GAP_CONFINED,
    GAP_COUNT,
    HEADER_GAPS = GAP_STRAY_ITERATION
};

/* Why a process has no journal. A rank's first process has the counts for all that it starts. */
enum journal_absence {
    ABSENCE_NO_ROOM,
    ABSENCE_FILE_LIMIT,
    ABSENCE_MEMORY_LIMIT,
    ABSENCE_OLD_LIBC,
    ABSENCE_CONTAINER,
    ABSENCE_COUNT,
    MOST_ABSENCES = 8
};

enum journal_ending {
    ENDING_UNKNOWN,
    ENDING_EXIT,
    ENDING_QUICK_EXIT, /* _exit */
    ENDING_SIGNAL,     /* written by the parent that waited for it */
    ENDING_EXEC,
    ENDING_EXCERPT,  /* of a copy; the process goes on */
    ENDING_RAW_EXIT, /* past libc, as Go's is; written by the parent that waited for it */
};

struct journal_end {
    int64_t monotonic_ns;
    int32_t status; /* the exit code, or the signal */
    uint32_t how;   /* enum journal_ending */
};

/* Of the process and the children that it waited for. */
struct journal_resources {
    int64_t user_us, system_us, peak_memory_bytes, read_bytes, written_bytes;
};

/* Which rank of which launch the process is, as far as it has been told. */
struct journal_identity {
    int32_t task; /* the Slurm task that it descends from */
    int32_t rank, size;
    uint32_t is_first; /* the process that Slurm or mpirun started, not a child of it */
    char launch[48];   /* ENV_LAUNCH */
    char pmix_namespace[256];
};

struct journal_header {
    _Alignas(JOURNAL_ALIGN) uint64_t magic;
    uint32_t version;
    uint32_t used; /* where the records end */
    int32_t pid;
    uint32_t clock; /* enum ticks_source */

    /* One calibration point; the sealer takes the other. */
    int64_t start_ticks, start_monotonic_ns, start_unix_ns;

    /* Recorded time stands still during a pause. This is the sum of all pauses so far, less the
     * start of the current one if there is one, and so is negative just while paused. Recorded time
     * is then -pause, and otherwise ticks - pause. All times below, and in records, use it. */
    int64_t pause;
    int64_t mpi_begin, mpi_end; /* the end of MPI_Init and the start of MPI_Finalize, or 0 */

    uint32_t features;        /* those that are on for this rank */
    uint32_t mpi_takes_turns; /* no two threads are ever in MPI at once */

    struct journal_end end;
    struct journal_resources resources;
    struct journal_identity identity;

    uint64_t gaps[HEADER_GAPS];
    char gap_examples[HEADER_GAPS][64];

    uint64_t cpus[48]; /* the affinity mask */

    uint32_t absences[MOST_ABSENCES];
    char absence_example[64]; /* of the first that had one */
    uint8_t absence_with_example;

    uint8_t holds_lock;  /* the file has a shared flock for as long as the process maps it */
    uint8_t was_refused; /* memory, under a limit of the job's */
    uint8_t fate;        /* sum_layout.h has this and the two that follow */
    uint32_t processes;  /* 0 but in a sum */
    uint64_t sum_token;
    uint32_t pid_namespace;  /* its inode, or 0 */
    uint32_t first_peak_kib; /* the kernel's peak of memory at the start, which may be inherited */
    uint16_t has_umask, umask; /* at the end */
    uint16_t is_compiler;
    uint16_t usage_is_parents; /* CPU time and memory are what wait4 gave */

    char mpi_library[128];
    char command[1024]; /* a NUL after each word, and then only NULs */

    /* The sampler's. A new source puts such figures in a record, as this header cannot grow. */
    uint64_t sample_periods;
    uint32_t sample_period_ns;
    uint32_t sample_bytes; /* of its records */
    uint32_t unsampled_threads;
    uint8_t sampler, counters;

    uint8_t flops; /* sampling/flops/records.h has the rest */

    /* It has no region, no MPI, PMIx or GPU call and no metadata; only what any program leaves. */
    uint8_t is_plain;
};

_Static_assert(sizeof(struct journal_header) == 3584 &&
                   offsetof(struct journal_header, command) == 2536,
               "journals outlive an upgrade");

/* Each source has further types in its records.h. A number is never given another meaning, since
 * journals outlive an upgrade. */
enum {
    RECORD_UNFINISHED = 0,
    RECORD_THREAD = 1,
    RECORD_NODE = 2,
    RECORD_GAP = 9,
    RECORD_LAUNCH_SITE = 15,
    RECORD_REUSE = 20,
    JOURNAL_TYPES = 256
};

struct journal_record {
    uint32_t size; /* a multiple of JOURNAL_ALIGN */
    uint32_t type;
};

struct journal_gap_count {
    struct journal_record record;
    uint32_t gap;
    uint64_t count;
    char example[64];
};

enum journal_node_kind {
    NODE_ROOT,
    NODE_REGION,
    NODE_MPI,
    NODE_MPI_INIT,     /* MPI_Init and its like: before the window that efficiencies cover */
    NODE_MPI_FINALIZE, /* after it */
    NODE_PMIX,
    NODE_GPU_CALL, /* a call into a GPU's runtime or driver */
    NODE_GPU_WAIT, /* one that waits for the device */
    NODE_DETACHED, /* times a region that its thread has left behind; it is never on a path */
    NODE_KIND_COUNT
};

/* Efficiencies cover PHASE_MPI; in a process that never starts MPI, PHASE_BEFORE_MPI. */
enum journal_phase {
    PHASE_BEFORE_MPI,
    PHASE_MPI,
    PHASE_AFTER_MPI,
    PHASE_COUNT
};

static inline enum journal_phase journal_phase(const struct journal_header *header)
{
    return header->mpi_end ? PHASE_AFTER_MPI : header->mpi_begin ? PHASE_MPI : PHASE_BEFORE_MPI;
}

/* A place in one thread's call tree. A NODE_MPI is followed by its traffic; then comes the name. */
struct journal_node {
    struct journal_record record;
    uint32_t parent; /* a node; for a root, its thread */
    uint8_t kind;
    uint8_t uncounted;  /* the open visit began during a pause */
    uint8_t depth;      /* a root has that of its anchor */
    uint8_t has_symbol; /* the name holds a mangled one, for the sealer to make readable */
    uint64_t calls;     /* counted on entry */
    /* Entry subtracts the time and exit adds it, so the total is negative just while open. */
    int64_t ticks;
    int64_t entered;
    int64_t shortest, longest;
    uint32_t handle; /* a hint of the writer's own */
    union {
        uint32_t successor; /* likewise */
        /* Of a root: the region, of another thread, that its children lie in; or 0. A thread has a
         * root for each region that it has worked for. */
        uint32_t anchor;
    };
};

/* The next node towards the top of the process's tree, or 0. */
static inline uint32_t node_above(const struct journal_node *node)
{
    return node->kind == NODE_ROOT ? node->anchor : node->parent;
}

/* The region that stands for those of one parent that were too many to keep. */
#define FOLDED_REGIONS "(other regions)"

/* Of a node that serves one region after another, or lies inside such a node; see
 * core/tree/reuse.h. The node's own figures are always true of its present path. Other records that
 * point at it may be of earlier regions. */
struct journal_reuse {
    struct journal_record record;
    uint32_t node;
    uint32_t folded_into;  /* the node that has its earlier figures, or 0; it may lie further on */
    uint32_t used;         /* the header's, when they were last moved there */
    uint32_t had_gpu_work; /* which may be recorded later still */
    int64_t since;         /* likewise, the time */
    int64_t earlier_ticks;
    /* Hints of the writer's own. */
    uint64_t key;
    uint32_t first_child, next_sibling, next_reusable, was_renamed;
};

struct journal_traffic {
    uint64_t sent, received;
    uint64_t sizes[JOURNAL_SIZE_BUCKETS]; /* [0]: empty messages; [k]: from 2^(k-1) bytes */
};

static inline uint32_t journal_name_offset(unsigned kind)
{
    return sizeof(struct journal_node) + (kind == NODE_MPI ? sizeof(struct journal_traffic) : 0);
}

/* In place of a peer or a tag. */
enum {
    JOURNAL_NONE = -1,
    JOURNAL_ANY = -2,
    JOURNAL_OUTSIDE = -3, /* a process of another MPI_COMM_WORLD */
};

/* What an MPI call waits for. */
struct journal_envelope {
    int32_t peer; /* a world rank */
    int32_t tag;
    uint32_t communicator; /* a record, or 0 */
};

/* A new thread takes over the record and tree of one that has exited. */
struct journal_thread {
    struct journal_record record;
    int32_t tid;
    uint32_t current;                 /* the innermost open node */
    struct journal_envelope envelope; /* of the latest MPI call */

    /* MPI time in bins of 2^shift ticks from the start. Doubling the width fills the other
     * array and then changes `shift`, whose lowest bit says which array is current. */
    uint32_t shift;
    int64_t bins[2][JOURNAL_TIMELINE_BINS];

    /* In GPU calls that have ended, and in those of them that wait. */
    int64_t gpu_call_ticks[PHASE_COUNT], gpu_wait_ticks[PHASE_COUNT];
};

/* Where work was handed to a device: a region, and a call path in it. */
struct journal_launch_site {
    struct journal_record record;
    uint32_t region, frame;
};

/* A script that only starts programs opens files, waits and takes a sample now and then, and is no
 * more for that. */
static inline bool journal_has_recorded(const struct journal_header *header)
{
    return (!header->is_plain && header->used > sizeof *header + header->sample_bytes) ||
           (double)header->sample_periods * header->sample_period_ns >= 0.25e9;
}

#endif

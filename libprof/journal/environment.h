/* What `jobprof` tells the preloaded library, and the files that they share in the spool. */
#ifndef JOURNAL_ENVIRONMENT_H
#define JOURNAL_ENVIRONMENT_H

/* The spool folder. MPICH's mpiexec copies its own variables over those of other nodes, so an
 * mpirun unsets the SLURM_ spelling, which wins where it is set; the other is for its own node. */
#define ENV_SPOOL "JOBPROF_SPOOL"
#define ENV_NODE_SPOOL "SLURM_JOBPROF_SPOOL"
#define SPOOL_PATH_MAX 256

/* A decimal mask of `enum feature`. */
#define ENV_FEATURES "JOBPROF_FEATURES"

/* "<real time less monotonic time>:<offset of the time namespace>" where the spool was made, in ns.
 */
#define ENV_CLOCK "JOBPROF_CLOCK"

/* Set only where the settings differ from the built-in ones. The lists are those of filters.h. */
#define ENV_COSTLY_RANKS "JOBPROF_COSTLY_RANKS"
#define ENV_JOURNAL_LIMIT "JOBPROF_JOURNAL_LIMIT"
#define ENV_TRACE_LIMIT "JOBPROF_TRACE_LIMIT"
#define ENV_SAMPLE_RATE "JOBPROF_SAMPLE_RATE"
#define ENV_SAMPLE_COUNTERS "JOBPROF_SAMPLE_COUNTERS"
#define ENV_ROOFLINE_EXACT "JOBPROF_ROOFLINE_EXACT"
#define ENV_DEPTH_LIMIT "JOBPROF_DEPTH_LIMIT"
#define ENV_REGIONS_INCLUDE "JOBPROF_REGIONS_INCLUDE"
#define ENV_REGIONS_EXCLUDE "JOBPROF_REGIONS_EXCLUDE"
#define ENV_MPI_INCLUDE "JOBPROF_MPI_INCLUDE"
#define ENV_MPI_EXCLUDE "JOBPROF_MPI_EXCLUDE"
#define ENV_PROGRAMS_INCLUDE "JOBPROF_PROGRAMS_INCLUDE"
#define ENV_PROGRAMS_EXCLUDE "JOBPROF_PROGRAMS_EXCLUDE"

/* What is preloaded, within an installation. */
#define PRELOAD_LIBRARY "lib/jobprof/preload.so"
/* That installation, for libjobprof.so to load the library from where LD_PRELOAD has been lost. */
#define ENV_INSTALLATION "JOBPROF_INSTALLATION"

/* Modules beside it, and the variables through which their runtimes load them. */
#define CUDA_MODULE "lib/jobprof/cuda.so"
#define ENV_CUDA_INJECTION "CUDA_INJECTION64_PATH"
#define NVTX_MODULE "lib/jobprof/nvtx.so"
#define ENV_NVTX_INJECTION "NVTX_INJECTION64_PATH"
#define OPENCL_MODULE "lib/jobprof/opencl.so"
#define ENV_OPENCL_LAYERS "OPENCL_LAYERS"
#define TRANSLATOR_MODULE "lib/jobprof/counter.so" /* the library loads this one itself */

/* "<task id>:<pid>": the task's own process always keeps a journal, its children on demand. */
#define ENV_TASK "JOBPROF_TASK"

/* Set by the library: an id for one mpirun, and the pid of the rank that it started. */
#define ENV_LAUNCH "JOBPROF_LAUNCH"
#define ENV_RANK_PID "JOBPROF_RANK_PID"

/* Inside a container, the installation and the spool lie here. */
#define CONTAINER_FOLDER "/.singularity.d/jobprof"
/* "<rank> <size> <PMIx namespace>" under mpirun, for a container that drops mpirun's variables. */
#define ENV_OUTER_RANK "JOBPROF_OUTER_RANK"

enum feature {
    FEATURE_MPI = 1 << 0,
    FEATURE_REGIONS = 1 << 1,
    FEATURE_GPU = 1 << 2,
    FEATURE_SAMPLE = 1 << 3,
    FEATURE_TRACE = 1 << 4,
    FEATURE_ROOFLINE = 1 << 5,
    FEATURE_IO = 1 << 6,
    FEATURE_LOADED_LATE = 1 << 30, /* only in a journal: the program loaded the library itself */
    COSTLY_FEATURES = FEATURE_SAMPLE | FEATURE_TRACE | FEATURE_ROOFLINE,
};

/* A process that records has this bit, even if every feature is off. */
#define FEATURE_ALWAYS (1U << 31)

/* A journal is "<pid>.journal". It is "<pid>-<n>.journal" once a later program has that pid, or if
 * a process in another container had it first. sum_layout.h has those of children that have ended.
 */
#define JOURNAL_SUFFIX ".journal"

/* What spool/manifest.h of the aggregator describes. */
#define MANIFEST_FILE "manifest"
#define EXITS_FILE "exits"

/* Empty files: some process of the step was a launcher; a task itself was one. */
#define SPOOL_RAN_LAUNCHER "ran-launcher"
#define SPOOL_TASK_IS_LAUNCHER "task-is-launcher"

/* Likewise: the spool was removed and its files are copies; those have all that was recorded. */
#define SPOOL_WAS_PUT_BACK "put-back"
#define SPOOL_COPIES_ARE_FINAL "copies-are-final"

#endif

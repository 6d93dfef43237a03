/* What the plugin and `jobprof hook PHASE key=value...` agree on. A job's variables are passed
 * under their own names.
 *
 * The hook writes text for the user and then, if it got to the end, a NUL and its entries, each
 * ended by a NUL. `submit` gives the request, or nothing to refuse. `prepare` gives changes to the
 * tasks' environment, as variables.h describes them; given a spec, the first sets the request. */
#ifndef SPANK_PROTOCOL_H
#define SPANK_PROTOCOL_H

/* These are named so that --export=NONE keeps them. */

/* The frozen request. It is opaque to the plugin. */
#define ENV_REQUEST "SLURM_JOBPROF_REQUEST"
/* New for each srun, so that a requeued job, or a later one with the same id, overwrites nothing.
 */
#define ENV_LAUNCH_TOKEN "SLURM_JOBPROF_TOKEN"
/* In a step's environment, SLURM_JOB_NAME is the step's name. */
#define ENV_JOB_NAME "SLURM_JOBPROF_JOB_NAME"
/* A job that an array submits inherits that array's variables, and this says whose they are. */
#define ENV_PARENT_ARRAY "SLURM_JOBPROF_PARENT_ARRAY"
/* See job_run.h. */
#define ENV_RUN "SLURM_JOBPROF_RUN"
/* HOME as the job began, or empty. Jobs often point that at a folder which they then remove. */
#define ENV_JOB_HOME "SLURM_JOBPROF_HOME"
/* Names a folder for the index of jobs and for private profiles, in place of the home. Empty is for
 * no index. */
#define ENV_JOB_INDEX "SLURM_JOBPROF_INDEX"

/* For `prepare`, in its environment, where `ps` does not show it: the words of the step's command,
 * with this character after each. */
#define ENV_COMMAND "JOBPROF_COMMAND"
#define WORD_END '\x1f'

/* Name other places for NVML and for RAPL's zones. */
#define ENV_NVML "JOBPROF_NVML"
#define ENV_POWERCAP "JOBPROF_POWERCAP"

/* The changes that variables_unload makes. */
#define UNLOADING_CHANGES                                                            \
    "LD_PRELOAD-=/" PRELOAD_LIBRARY, ENV_CUDA_INJECTION "-=/" CUDA_MODULE,           \
        ENV_NVTX_INJECTION "-=/" NVTX_MODULE, ENV_OPENCL_LAYERS "-=/" OPENCL_MODULE, \
        ENV_INSTALLATION

/* An entry of `prepare`: the profile is automatic. It changes nothing in an environment. */
#define UNASKED_ENTRY "JOBPROF_UNASKED"

/* Another: the first task on each node is to start `jobprof hook watch`. */
#define WATCH_ENTRY "JOBPROF_WATCH"

/* Begins a line of text that is for Slurm's log, not for the user. */
#define LOG_MARK "\x01"

/* While a file with the name of the site's and this suffix exists, nothing new is profiled. */
#define KILL_SWITCH_SUFFIX ".off"

/* A hook that outlasts KillWait by a minute drains its node. */
#define DEADLINE_SECONDS 20
#define WHO_FINISHES "`jobprof recover` and `jobprof report` finish what is left"

/* Text in the plugin's file, followed by the SLURM_VERSION_NUMBER that it was built for. */
#define BUILT_FOR_MARK "jobprof plugin built for Slurm "

/* Slurm's ids for the steps that no srun numbered. */
#define INTERACTIVE_STEP 0xfffffffaU
#define BATCH_STEP 0xfffffffbU
#define EXTERN_STEP 0xfffffffcU

#endif

/* What the plugin and `jobprof hook PHASE key=value...` agree on.
 *
 * The hook writes text for the user and then, if it got to the end, a NUL and its entries, each
 * ended by a NUL. `submit` gives the request, or nothing to refuse. `prepare` gives changes to the
 * tasks' environment, as variables.h describes them. */
#ifndef SPANK_PROTOCOL_H
#define SPANK_PROTOCOL_H

/* The frozen request. It is opaque to the plugin, and named so that --export=NONE keeps it. */
#define ENV_REQUEST "SLURM_JOBPROF_REQUEST"

/* Slurm's ids for the steps that no srun numbered. */
#define INTERACTIVE_STEP 0xfffffffaU
#define BATCH_STEP 0xfffffffbU
#define EXTERN_STEP 0xfffffffcU

#endif

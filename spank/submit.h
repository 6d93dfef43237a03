/* The plugin inside srun, sbatch and salloc. */
#ifndef SPANK_SUBMIT_H
#define SPANK_SUBMIT_H

#include <slurm/spank.h>
#include <stdbool.h>

/* Registers --jobprof and --jobprof-dir, which Slurm wants done in every context. */
void submit_register_options(spank_t spank);

/* Before Slurm parses its command line. */
void submit_read_command_line(int argc, char **argv);

/* After it has: checks and freezes the request. Returns -1 if that is refused. */
int submit_freeze_request(void);

/* Then: gives the job or step what every node needs to agree on the profile. */
void submit_name_launch(spank_t spank);

/* In srun, once its step has an id. */
void submit_note_step(spank_t spank);

/* At exit: srun merges its step, and whoever made the job gathers it. */
void submit_finish(void);

#endif

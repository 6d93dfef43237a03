/* What sbatch hands over to the node that runs its script, where the environment alone would not
 * do: `--export-file` replaces that, and from Slurm 24.11 only the node sees `#SBATCH --profile`.
 */
#ifndef SPANK_HANDOVER_H
#define SPANK_HANDOVER_H

#include <slurm/spank.h>
#include <stdbool.h>

/* In sbatch, once jobprof's variables are set. `has_spec` and `has_folder` say what it was given
 * itself, and `slurm_profile` is the SLURM_PROFILE that it inherited, or NULL. */
void handover_send(spank_t spank, bool has_spec, bool has_folder, const char *slurm_profile);

/* On the node: restores the variables. Returns the spec that Slurm's own option stands for, if
 * that has not been heeded yet, or NULL. The job's request then stays only if the spec adds to it.
 */
const char *handover_receive(spank_t spank);

#endif

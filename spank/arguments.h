/* Finds the request for a profile among the arguments of srun, sbatch or salloc.
 *
 * `--profile` is Slurm's own option, and Slurm would refuse or misread jobprof's values. They are
 * taken out before it looks, and what remains is a word that it accepts. */
#ifndef SPANK_ARGUMENTS_H
#define SPANK_ARGUMENTS_H

#include <stdbool.h>

/* Scans the options up to the command, never past it. Returns the spec that the last of
 * `--profile` and `--jobprof` asks for, or NULL if none does. With `rewrite` false, only Slurm's
 * own values of `--profile` count and `argv` is not changed. What it allocates is never freed,
 * since argv holds it. */
const char *arguments_scan(int argc, char **argv, bool is_srun, bool rewrite);

/* Returns the spec that a value stands for as Slurm reads it: the default for `all` and `task`,
 * "none" for `none`, and NULL for the rest. */
const char *arguments_spec_of_slurm_value(const char *value);

#endif

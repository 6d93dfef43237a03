/* Finds the request for a profile among the arguments of srun, sbatch or salloc.
 *
 * `--profile` is Slurm's own option, and Slurm would refuse or misread jobprof's values. They are
 * taken out before it looks, and what remains is a word that it accepts. */
#ifndef SPANK_ARGUMENTS_H
#define SPANK_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>

/* Scans the options, and never a command or its arguments. Returns the spec that the last of
 * `--profile` and `--jobprof` asks for, or NULL if none does. With `rewrite` false, only Slurm's
 * own values of `--profile` count and `argv` is not changed. What it allocates is never freed,
 * since argv holds it. */
const char *arguments_scan(int argc, char **argv, bool is_srun, bool rewrite);

/* These two explain a command line that has been scanned, and nothing rests on their being right.
 * The first returns the index of the command, or argc. The second returns the last value of an
 * option before it, or NULL; `letter` may be 0. */
int arguments_command(int argc, char **argv, bool is_srun);
const char *arguments_value(int argc, char **argv, bool is_srun, char letter, const char *name);

/* Whether a command line that has been scanned has that long option, or at least so many of its
 * first letters. */
bool arguments_have(int argc, char **argv, bool is_srun, const char *name, size_t least_letters);

/* Returns the spec that a value stands for as Slurm reads it: the default for `all` and `task`,
 * "none" for `none`, and NULL for the rest. */
const char *arguments_spec_of_slurm_value(const char *value);

#endif

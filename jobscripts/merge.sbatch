#!/bin/bash
# Merges a profile that was too large to merge when its job ended. To have that done unattended:
#
#   job=$(sbatch --parsable big.sbatch)
#   sbatch --dependency=afterany:$job merge.sbatch $job
#
# Give sbatch more tasks for more files; one task for each 2,000 ranks is plenty.
#SBATCH --job-name=jobprof-merge
#SBATCH --ntasks=4
#SBATCH --time=30
set -eu

profile=${1:?name a profile by its folder or its job id}
# Where Slurm's default cannot start jobprof's MPI, this node's cores do the work. To use all the
# tasks there, submit with SLURM_MPI_TYPE set to pmix or pmi2, as the refusal says.
srun jobprof merge --progress "$profile" || jobprof merge --progress "$profile"
jobprof report "$profile"

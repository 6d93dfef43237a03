#!/bin/bash
# Merges a profile that was too large to merge when its job ended. To have that done unattended:
#
#   job=$(sbatch --parsable big.sbatch)
#   sbatch --dependency=afterany:$job merge.sbatch jobprof-$job
#
# Give sbatch more tasks for more files; one task for each 2,000 ranks is plenty.
#SBATCH --job-name=jobprof-merge
#SBATCH --ntasks=4
#SBATCH --time=30
set -eu

folder=${1:?name the folder of a profile}
srun jobprof merge --progress "$folder"
jobprof report "$folder"

#!/bin/bash
# From a Devito script to its rooflines, in overview.pdf and top-loops.pdf. The script has its time
# steps in a region called "propagate", which leaves Python's set-up out.
# usage: sbatch roofline.sbatch PYTHON acoustic.py [STEPS]
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=2
set -eu

export DEVITO_LANGUAGE=openmp OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --profile=roofline "$@"
for mode in overview top-loops; do
    jobprof roofline --region propagate --mode $mode --name $mode "$SLURM_JOB_ID"
done

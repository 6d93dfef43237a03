#!/bin/bash
# Profiles every step of a job. usage: sbatch steps.sbatch PROGRAM [ARGUMENT...]
#SBATCH --nodes=2
#SBATCH --ntasks=2
#SBATCH --profile=task

srun hostname
srun "$@"

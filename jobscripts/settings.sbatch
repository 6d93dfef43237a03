#!/bin/bash
# Profiles each task of an array with the settings of job.yaml, in the submit directory;
# configs/job.yaml is an example. usage: sbatch settings.sbatch PROGRAM [ARGUMENT...]
#SBATCH --nodes=2
#SBATCH --ntasks=2
#SBATCH --array=1-2%1
#SBATCH --job-name=sweep
#SBATCH --jobprof=job.yaml

srun "$@"

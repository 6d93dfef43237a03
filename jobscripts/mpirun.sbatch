#!/bin/bash
# Profiles an mpirun, as one step. usage: sbatch mpirun.sbatch PROGRAM [ARGUMENT...]
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --jobprof=default

mpirun "$@"

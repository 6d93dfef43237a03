# An example for `srun --profile=job.yaml`. Every key is optional; `jobprof config keys` lists them.
profile: [mpi, regions, -gpu]
output: runs/%x-%j
metadata:
  mesh: fine
regions:
  exclude: ["debug_*"]
limits:
  journal: 64MiB

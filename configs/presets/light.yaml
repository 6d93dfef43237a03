# The least cost that still shows MPI time: no regions, no GPU, and a small journal.
profile: [mpi, -regions, -gpu]
limits: {journal: 4MiB}

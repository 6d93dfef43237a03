# The least cost that still shows MPI time: no regions, no GPU, no file I/O, and a small journal.
profile: [mpi, -regions, -gpu, -io]
limits: {journal: 4MiB}

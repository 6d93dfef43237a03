target_sources(jobprof_core PRIVATE busy.c ledger.c recorder.c source.c)
add_subdirectory(cuda)
add_subdirectory(opencl)
add_subdirectory(rocm)

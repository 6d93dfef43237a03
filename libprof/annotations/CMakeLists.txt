target_sources(jobprof_core PRIVATE loops.c metadata.c ranges.c recorder.c regions.c roctx.c)
add_module(nvtx nvtx.c)

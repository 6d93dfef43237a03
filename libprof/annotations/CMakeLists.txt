target_sources(jobprof_core PRIVATE metadata.c recorder.c regions.c roctx.c)

target_sources(jobprof_core PRIVATE gomp.c)

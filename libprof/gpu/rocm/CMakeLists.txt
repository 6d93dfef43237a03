target_sources(jobprof_core PRIVATE enlist.c)

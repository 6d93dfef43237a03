target_sources(jobprof_core PRIVATE gomp.c gomp_tasks.c names.c ompt.c team.c)

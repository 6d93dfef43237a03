target_sources(jobprof_core PRIVATE caliper.c declared.c excerpt.c loops.c metadata.c prune.c ranges.c
  recorder.c regions.c roctx.c source.c strands.c tools.c)
add_module(itt itt.c)
add_module(kokkos kokkos.c)
add_module(nvtx nvtx.c)

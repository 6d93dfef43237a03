target_sources(jobprof_core PRIVATE call_path.c cfi.c counters.c expression.c frames.c keep.c
  modules.c parallel.c peek.c python.c sample.c sampler.c signals.c ticker.c unwind.c)

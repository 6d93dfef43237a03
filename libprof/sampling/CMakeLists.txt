target_sources(jobprof_core PRIVATE call_path.c cfi.c counters.c counting.c expression.c frames.c
  handlers.c keep.c libc_calls.c modules.c parallel.c peek.c python.c rewrites.c sample.c sampler.c
  signals.c signal_stack.c tallies.c ticker.c unwind.c)
add_subdirectory(counter)

file(GLOB sources CONFIGURE_DEPENDS *.c flops/*.c python/*.c signals/*.c unwind/*.c)
target_sources(jobprof_core PRIVATE ${sources})
add_subdirectory(translator)

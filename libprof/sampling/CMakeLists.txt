file(GLOB sources CONFIGURE_DEPENDS *.c flops/*.c signals/*.c)
target_sources(jobprof_core PRIVATE ${sources})
add_subdirectory(translator)

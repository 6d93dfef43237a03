# What bears libc's names goes into the preloaded library alone, and not into the unit tests.
file(GLOB files CONFIGURE_DEPENDS *.c)
list(FILTER files EXCLUDE REGEX "/(exports|source)\\.c$")
target_sources(jobprof_core PRIVATE ${files})
target_sources(preload_entry PRIVATE exports.c)

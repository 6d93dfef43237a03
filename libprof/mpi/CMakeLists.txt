file(GLOB files CONFIGURE_DEPENDS *.c polls/*.c waits/*.c)
list(FILTER files EXCLUDE REGEX "/call_names\\.c$") # the aggregator's
target_sources(jobprof_core PRIVATE ${files})

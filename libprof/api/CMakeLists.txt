# What annotated programs link.
add_library(jobprof_api SHARED libjobprof.c)
target_include_directories(jobprof_api PUBLIC ../include PRIVATE ..)
set_target_properties(jobprof_api PROPERTIES OUTPUT_NAME jobprof SOVERSION 1)
install(TARGETS jobprof_api DESTINATION lib)

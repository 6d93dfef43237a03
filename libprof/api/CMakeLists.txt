# What annotated programs link.
add_library(jobprof_api SHARED libjobprof.c fortran.c)
target_include_directories(jobprof_api PUBLIC ../include PRIVATE ..)
use_any_libc(jobprof_api)
target_link_options(jobprof_api PRIVATE -Wl,-z,nodelete)
set_target_properties(jobprof_api PROPERTIES OUTPUT_NAME jobprof SOVERSION 1)
install(TARGETS jobprof_api DESTINATION lib)

# find_package(jobprof) gives jobprof::jobprof, for jobprof.h and the Fortran module, and
# jobprof::caliper, for Caliper's headers.
get_filename_component(_jobprof_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET jobprof::jobprof)
  add_library(jobprof::jobprof SHARED IMPORTED)
  set_target_properties(jobprof::jobprof PROPERTIES
    IMPORTED_LOCATION "${_jobprof_prefix}/lib/libjobprof.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_jobprof_prefix}/include")
  add_library(jobprof::caliper SHARED IMPORTED)
  set_target_properties(jobprof::caliper PROPERTIES
    IMPORTED_LOCATION "${_jobprof_prefix}/lib/libjobprof-caliper.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${_jobprof_prefix}/include/jobprof/compat"
    INTERFACE_LINK_LIBRARIES jobprof::jobprof)
endif()
unset(_jobprof_prefix)

# Everything that runs inside a rank. It may link libc and nothing else.

add_subdirectory(libc)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  journal/*.c core/*.c core/*/*.c gpu/*.c mpi/*.c pmix/*.c)
# These come after the rest of core/, whose variables then share the one page that every start-up
# touches. List a file here if it has large variables that a start-up does not use.
set(rarely_used ${sources})
list(FILTER rarely_used INCLUDE REGEX
  "^(core/(facts|backlog|loader/(late|symbols)|trace/.*)\\.c$|gpu/|mpi/|pmix/)")
list(REMOVE_ITEM sources ${rarely_used})
list(REMOVE_ITEM rarely_used gpu/drain.c mpi/call_names.c) # of the modules, and of the aggregator
add_library(jobprof_core OBJECT ${sources} ${rarely_used})
target_include_directories(jobprof_core PUBLIC . include)
target_compile_options(jobprof_core PRIVATE -ftls-model=initial-exec -fno-stack-protector)
target_link_libraries(jobprof_core PRIVATE any_libc_headers)
# For the tests that link it with the real libc.
target_link_libraries(jobprof_core INTERFACE ${CMAKE_DL_LIBS} pthread)

add_library(preload MODULE preload.c $<TARGET_OBJECTS:jobprof_core>)
target_include_directories(preload PRIVATE . include)
use_any_libc(preload)
# Fewer segments load faster, and every `cp` in a job loads this. Lazy binding would need
# kilobytes of a signal handler's stack. A program's own `wait4` must not catch our calls of ours.
target_link_options(preload PRIVATE -Wl,-z,now -Wl,-Bsymbolic -Wl,-z,noseparate-code)
target_link_options(preload PRIVATE -nostartfiles) # see __dso_handle in preload.c
set_target_properties(preload PROPERTIES PREFIX "")
set_target_properties(jobprof_core preload PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

install(TARGETS preload DESTINATION ${JOBPROF_PRIVATE_DIR})
install(DIRECTORY include/ DESTINATION include)

# A module is loaded by the runtime that it serves, and is never unloaded: threads and callbacks
# may be running its code.
function(add_module name)
  add_library(${name}_module MODULE ${ARGN})
  target_include_directories(${name}_module PRIVATE ${PROJECT_SOURCE_DIR}/libprof)
  use_glibc_2_28(${name}_module)
  target_link_options(${name}_module PRIVATE -Wl,-z,nodelete)
  set_target_properties(${name}_module PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden)
  install(TARGETS ${name}_module DESTINATION ${JOBPROF_PRIVATE_DIR})
endfunction()

add_subdirectory(annotations)
add_subdirectory(api)
add_subdirectory(caliper)
add_subdirectory(cmake)
add_subdirectory(containers)
add_subdirectory(fortran)
add_subdirectory(openmp)
add_subdirectory(python)
add_subdirectory(sampling)
add_subdirectory(gpu/cuda)
add_subdirectory(gpu/opencl)
add_subdirectory(gpu/rocm)

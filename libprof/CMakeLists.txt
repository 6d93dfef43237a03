# Everything that runs inside a rank. It may link libc and nothing else.

add_library(jobprof_core OBJECT
  journal/writer.c
  core/binding.c core/elf_object.c core/ending.c core/map.c core/overlap.c core/process.c
  core/role.c core/thread.c core/timeline.c core/tree.c
  core/exec.c core/imports.c core/options.c core/unseen.c core/workers.c
  core/facts.c # after those, whose variables then share the one page that every start-up touches
  core/backlog.c core/late.c core/symbols.c core/trace.c core/trace_file.c
  gpu/busy.c gpu/records.c gpu/recorder.c
  mpi/abi.c mpi/collectives.c mpi/communicators.c mpi/completion.c mpi/construction.c
  mpi/datatypes.c mpi/file_io.c mpi/lifecycle.c mpi/one_sided.c mpi/point_to_point.c
  mpi/requests.c mpi/routes.c mpi/visit.c mpi/wrappers.c
  pmix/pmix.c)
target_include_directories(jobprof_core PUBLIC . include)
target_compile_options(jobprof_core PRIVATE -ftls-model=initial-exec -fno-stack-protector)
# Before glibc 2.34, these two are separate parts of libc.
target_link_libraries(jobprof_core PUBLIC ${CMAKE_DL_LIBS} pthread)

add_library(preload MODULE preload.c)
target_link_libraries(preload PRIVATE jobprof_core)
# Fewer segments load faster, and every `cp` in a job loads this. Lazy binding would need
# kilobytes of a signal handler's stack. A program's own `wait4` must not catch our calls of ours.
target_link_options(preload PRIVATE -Wl,-z,now -Wl,-Bsymbolic
   -Wl,-z,defs -Wl,--as-needed -Wl,-z,noseparate-code)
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
  target_link_libraries(${name}_module PRIVATE ${CMAKE_DL_LIBS} pthread)
  target_link_options(${name}_module PRIVATE -Wl,-z,defs -Wl,-z,nodelete -Wl,--as-needed)
  set_target_properties(${name}_module PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden)
  install(TARGETS ${name}_module DESTINATION ${JOBPROF_PRIVATE_DIR})
endfunction()

add_subdirectory(annotations)
add_subdirectory(api)
add_subdirectory(caliper)
add_subdirectory(cmake)
add_subdirectory(fortran)
add_subdirectory(openmp)
add_subdirectory(python)
add_subdirectory(sampling)
add_subdirectory(gpu/cuda)
add_subdirectory(gpu/opencl)
add_subdirectory(gpu/rocm)

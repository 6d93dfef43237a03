# Everything that runs inside a rank. It may link libc and nothing else.

add_subdirectory(libc)

function(compile_for_ranks target)
  target_compile_options(${target} PRIVATE -ftls-model=initial-exec -fno-stack-protector)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections) # for layout.ld
  target_link_libraries(${target} PRIVATE any_libc_headers)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

# gold and mold take no such script.
check_linker_flag(C -Wl,-T,${CMAKE_CURRENT_SOURCE_DIR}/layout.ld JOBPROF_LINKER_TAKES_LAYOUT)

function(add_preloaded_library name)
  add_library(${name} MODULE $<TARGET_OBJECTS:preload_entry> ${ARGN})
  use_any_libc(${name})
  # Fewer segments load faster, and every `cp` in a job loads this. Lazy binding would need
  # kilobytes of a signal handler's stack. A program's own `wait4` must not catch our calls of ours.
  target_link_options(${name} PRIVATE -Wl,-z,now -Wl,-Bsymbolic -Wl,-z,noseparate-code)
  target_link_options(${name} PRIVATE -nostartfiles) # see __dso_handle in preload.c
  if(JOBPROF_LINKER_TAKES_LAYOUT)
    set(layout ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/layout.ld)
    target_link_options(${name} PRIVATE -Wl,-T,${layout})
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS ${layout})
  endif()
  set_target_properties(${name} PROPERTIES PREFIX "")
endfunction()

file(GLOB files CONFIGURE_DEPENDS journal/*.c core/*.c core/*/*.c */source.c)
# These come after the rest, whose variables then share the one page that every start-up touches.
# List a file here if it has large variables that a start-up does not use.
set(rarely_used ${files})
list(FILTER rarely_used INCLUDE REGEX "/core/(facts|backlog|loader/(late|symbols)|trace/[a-z_]*)\\.c$")
list(REMOVE_ITEM files ${rarely_used})
add_library(jobprof_core OBJECT ${files} ${rarely_used})
target_include_directories(jobprof_core PUBLIC . include)
compile_for_ranks(jobprof_core)
# Every rank has all of this code resident, and a twentieth of it would be padding. The last
# option is for clang-tidy, which reads GCC's.
target_compile_options(jobprof_core PRIVATE -falign-functions=4
  "$<$<C_COMPILER_ID:GNU>:-fno-align-jumps;-Wno-ignored-optimization-argument>")
# For the tests that link it with the real libc.
target_link_libraries(jobprof_core INTERFACE ${CMAKE_DL_LIBS} pthread)

add_library(preload_entry OBJECT preload.c)
target_include_directories(preload_entry PRIVATE . include)
compile_for_ranks(preload_entry)

# These pass calls on by a jump, as a vfork or a clone through `syscall` needs, in a debug build too.
set_property(SOURCE io/exports.c split/waits.c core/lifecycle/raw_forks.c APPEND PROPERTY COMPILE_OPTIONS
  -O2 -foptimize-sibling-calls)

add_preloaded_library(preload $<TARGET_OBJECTS:jobprof_core>)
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

# All C files in a source's folder go into the library, unless it has a CMakeLists.txt to say which.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sources.def)
file(STRINGS sources.def sources REGEX "^SOURCE")
list(TRANSFORM sources REPLACE "^SOURCE.([a-z0-9_]+).*" "\\1")
foreach(source ${sources})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${source}/CMakeLists.txt)
    add_subdirectory(${source})
  else()
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${source}/*.c)
    target_sources(jobprof_core PRIVATE ${files})
  endif()
endforeach()

add_subdirectory(api)
add_subdirectory(caliper)
add_subdirectory(cmake)
add_subdirectory(containers)
add_subdirectory(fortran)
add_subdirectory(python)

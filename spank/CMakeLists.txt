# The SPANK plugin: libc and spank.h only.

# The parts that need no Slurm, which the command and the unit tests use too.
add_library(spank_common STATIC arguments.c job_run.c options.c variables.c)
target_include_directories(spank_common PUBLIC . PRIVATE ../libprof)
set_target_properties(spank_common PROPERTIES POSITION_INDEPENDENT_CODE ON)

find_path(SLURM_INCLUDE_DIR slurm/spank.h)
optional_part(SLURM SLURM_INCLUDE_DIR "the plugin behind srun --profile" "slurm/spank.h")
if(HAS_SLURM)
  # Releases differ in which header has it.
  file(GLOB headers ${SLURM_INCLUDE_DIR}/slurm/slurm*.h)
  foreach(header ${headers})
    file(STRINGS ${header} line REGEX "define SLURM_VERSION_NUMBER +0x")
    if(line MATCHES "0x(..)(..)")
      math(EXPR year 0x${CMAKE_MATCH_1})
      math(EXPR month "100 + 0x${CMAKE_MATCH_2}")
      string(SUBSTRING ${month} 1 2 month)
      set(JOBPROF_SLURM_RELEASE ${year}.${month} PARENT_SCOPE)
    endif()
  endforeach()

  add_library(spank_jobprof MODULE plugin.c cgroup.c handover.c helper.c node.c submit.c)
  target_include_directories(spank_jobprof SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
  target_include_directories(spank_jobprof PRIVATE ../libprof)
  target_link_libraries(spank_jobprof PRIVATE spank_common ${CMAKE_DL_LIBS})
  target_link_options(spank_jobprof PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  set_target_properties(spank_jobprof PROPERTIES PREFIX "")
  # Slurm fixes the hooks' signatures.
  set_source_files_properties(plugin.c PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)
  install(TARGETS spank_jobprof DESTINATION ${JOBPROF_PRIVATE_DIR} COMPONENT slurm)
endif()

# The SPANK plugin: libc and spank.h only.

# The parts that need no Slurm, which the command and the unit tests use too.
add_library(spank_common STATIC arguments.c options.c variables.c)
target_include_directories(spank_common PUBLIC . PRIVATE ../libprof)
set_target_properties(spank_common PROPERTIES POSITION_INDEPENDENT_CODE ON)

find_path(SLURM_INCLUDE_DIR slurm/spank.h)
add_feature_info("Slurm plugin" SLURM_INCLUDE_DIR "srun --profile (needs slurm/spank.h)")
if(SLURM_INCLUDE_DIR)
  add_library(spank_jobprof MODULE plugin.c helper.c node.c submit.c)
  target_include_directories(spank_jobprof SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
  target_include_directories(spank_jobprof PRIVATE ../libprof)
  target_link_libraries(spank_jobprof PRIVATE spank_common ${CMAKE_DL_LIBS})
  target_link_options(spank_jobprof PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  set_target_properties(spank_jobprof PROPERTIES PREFIX "")
  # Slurm fixes the hooks' signatures.
  set_source_files_properties(plugin.c PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)
  install(TARGETS spank_jobprof DESTINATION ${JOBPROF_PRIVATE_DIR})
endif()

# The `jobprof` command: everything outside a rank.

find_package(HDF5 1.10.2 REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
find_package(MPI COMPONENTS C)

add_library(aggregator STATIC
  util/alloc.c util/aside.c util/error.c util/files.c util/text.c util/user.c
  model/encoding.c model/profile.c model/rows.c model/table.c model/tree.c
  config/document.c config/facts.c config/features.c config/file.c config/key_names.c config/keys.c
  config/output.c config/policy.c config/presets.c config/print.c config/quantity.c config/request.c
  config/settings.c config/site.c config/slurm_files.c config/spec.c config/values.c
  config/yaml_errors.c ../libprof/mpi/call_names.c
  store/central.c store/dataset.c store/file.c store/folder.c store/prune.c
  seal/gaps.c seal/journal_reader.c seal/journal_tables.c seal/manifest.c seal/rank.c
  seal/roster.c seal/seal.c
  merge/gather.c merge/launcher.c merge/pack.c merge/partial.c merge/rebuild.c merge/sources.c
  analysis/analysis.c analysis/efficiency.c analysis/gaps.c
  report/json.c report/overview.c report/text.c report/units.c
  launch/child.c launch/finish.c launch/liveness.c launch/prepare.c launch/recovery.c
  launch/spool.c launch/stragglers.c
  doctor/explain.c doctor/findings.c doctor/installation.c)
target_include_directories(aggregator PUBLIC . ../libprof)
target_include_directories(aggregator SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(aggregator PRIVATE ${HDF5_C_LIBRARIES} PkgConfig::JANSSON PkgConfig::YAML
  PUBLIC spank_common m)

add_executable(jobprof cli/main.c cli/config.c cli/doctor.c cli/hook.c cli/merge.c cli/prune.c
  cli/recover.c cli/report.c cli/run.c)
target_compile_definitions(jobprof PRIVATE JOBPROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(jobprof PRIVATE aggregator)
install(TARGETS jobprof DESTINATION bin)

add_feature_info("Parallel merge" MPI_C_FOUND "jobprof merge under srun or mpirun (needs MPI)")
if(MPI_C_FOUND)
  add_executable(jobprof-merge-mpi merge/parallel_main.c)
  target_link_libraries(jobprof-merge-mpi PRIVATE aggregator MPI::MPI_C)
  install(TARGETS jobprof-merge-mpi DESTINATION ${JOBPROF_PRIVATE_DIR})
endif()

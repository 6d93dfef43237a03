# The `jobprof` command: everything outside a rank.

find_package(HDF5 1.10.2 REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
find_package(MPI COMPONENTS C)

add_library(aggregator STATIC
  util/alloc.c util/error.c util/files.c util/text.c
  model/encoding.c model/profile.c model/rows.c model/table.c model/tree.c
  config/features.c config/request.c
  store/dataset.c store/file.c store/folder.c
  seal/gaps.c seal/journal_reader.c seal/journal_tables.c seal/manifest.c seal/rank.c
  seal/roster.c seal/seal.c
  merge/gather.c merge/launcher.c merge/pack.c merge/partial.c merge/rebuild.c merge/sources.c
  analysis/analysis.c analysis/efficiency.c analysis/gaps.c
  report/json.c report/overview.c report/text.c report/units.c
  launch/child.c launch/finish.c launch/prepare.c launch/spool.c launch/stragglers.c)
target_include_directories(aggregator PUBLIC . ../libprof)
target_include_directories(aggregator SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(aggregator PRIVATE ${HDF5_C_LIBRARIES} PkgConfig::JANSSON PUBLIC spank_common m)

add_executable(jobprof cli/main.c cli/hook.c cli/merge.c cli/recover.c cli/report.c cli/run.c)
target_compile_definitions(jobprof PRIVATE JOBPROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(jobprof PRIVATE aggregator)
install(TARGETS jobprof DESTINATION bin)

add_feature_info("Parallel merge" MPI_C_FOUND "jobprof merge under srun or mpirun (needs MPI)")
if(MPI_C_FOUND)
  add_executable(jobprof-merge-mpi merge/parallel_main.c)
  target_link_libraries(jobprof-merge-mpi PRIVATE aggregator MPI::MPI_C)
  install(TARGETS jobprof-merge-mpi DESTINATION ${JOBPROF_PRIVATE_DIR})
endif()

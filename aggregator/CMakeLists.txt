# The `jobprof` command: everything outside a rank.

find_package(HDF5 1.10.2 REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
find_package(MPI COMPONENTS C)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
file(GLOB commands CONFIGURE_DEPENDS cli/*.c)
list(REMOVE_ITEM sources ${commands} ${CMAKE_CURRENT_SOURCE_DIR}/merge/parallel_main.c)

add_library(aggregator STATIC ${sources} ../libprof/mpi/call_names.c)
target_include_directories(aggregator PUBLIC . ../libprof)
target_include_directories(aggregator SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(aggregator PRIVATE ${HDF5_C_LIBRARIES} PkgConfig::JANSSON PkgConfig::YAML
  PUBLIC spank_common m ${CMAKE_DL_LIBS})

add_executable(jobprof ${commands})
target_compile_definitions(jobprof PRIVATE JOBPROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(jobprof PRIVATE aggregator)
install(TARGETS jobprof DESTINATION bin)

add_feature_info("Parallel merge" MPI_C_FOUND "jobprof merge under srun or mpirun (needs MPI)")
if(MPI_C_FOUND)
  add_executable(jobprof-merge-mpi merge/parallel_main.c)
  target_link_libraries(jobprof-merge-mpi PRIVATE aggregator MPI::MPI_C)
  install(TARGETS jobprof-merge-mpi DESTINATION ${JOBPROF_PRIVATE_DIR})
endif()

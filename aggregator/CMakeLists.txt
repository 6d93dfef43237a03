# The `jobprof` command: everything outside a rank.

# Asked for any 1.x, HDF5 2's own package files decline, and CMake 4.3's fallback then fails.
find_package(HDF5 REQUIRED COMPONENTS C)
if(HDF5_VERSION AND HDF5_VERSION VERSION_LESS 1.10.2)
  message(FATAL_ERROR "jobprof needs HDF5 1.10.2 or later, and found ${HDF5_VERSION}")
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw>=0.171 libelf zlib)
find_package(MPI COMPONENTS C)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(plot/cairo|export/otf2/module)/[^/]*$")
file(GLOB commands CONFIGURE_DEPENDS cli/*.c)
file(GLOB_RECURSE store CONFIGURE_DEPENDS store/*.c)
list(REMOVE_ITEM sources ${commands} ${CMAKE_CURRENT_SOURCE_DIR}/launch/parallel_main.c ${store})
list(REMOVE_ITEM store ${CMAKE_CURRENT_SOURCE_DIR}/store/parallel.c)

# report.html's sources become one array of bytes.
file(GLOB web CONFIGURE_DEPENDS report/web/* sources/*/*.js sources/*/*.css)
set(page ${CMAKE_CURRENT_BINARY_DIR}/html_page.c)
add_custom_command(OUTPUT ${page} DEPENDS ${web} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/report/web/embed.cmake)

# All but store/ is free of HDF5, so it is compiled once for both builds of that library.
add_library(aggregator_objects OBJECT ${sources} ${page} ../libprof/mpi/call_names.c)
target_include_directories(aggregator_objects PUBLIC . ../libprof)
target_link_libraries(aggregator_objects PUBLIC spank_common PkgConfig::JANSSON PkgConfig::YAML
  PkgConfig::ELFUTILS m ${CMAKE_DL_LIBS})

add_library(aggregator STATIC ${store})
target_include_directories(aggregator SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(aggregator PRIVATE ${HDF5_C_LIBRARIES} PUBLIC aggregator_objects)

add_library(commands OBJECT ${commands})
target_compile_definitions(commands PRIVATE JOBPROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(commands PRIVATE aggregator)
add_executable(jobprof)
target_link_libraries(jobprof PRIVATE commands aggregator)
install(TARGETS jobprof DESTINATION bin)

optional_part(MPI MPI_C_FOUND "the parallel merge" "an MPI")
if(HAS_MPI)
  add_executable(jobprof-merge-mpi launch/parallel_main.c store/parallel.c)
  include(ParallelHDF5.cmake)
  add_feature_info("Parallel HDF5" PARALLEL_HDF5_WORKS
    "the parallel merge writes through MPI-IO (needs HDF5 built for that MPI)")
  if(PARALLEL_HDF5_WORKS)
    target_sources(jobprof-merge-mpi PRIVATE ${store})
    target_link_libraries(jobprof-merge-mpi PRIVATE aggregator_objects ${parallel_hdf5})
  else()
    target_include_directories(jobprof-merge-mpi SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
    target_link_libraries(jobprof-merge-mpi PRIVATE aggregator)
  endif()
  target_link_libraries(jobprof-merge-mpi PRIVATE MPI::MPI_C)
  install(TARGETS jobprof-merge-mpi DESTINATION ${JOBPROF_PRIVATE_DIR} COMPONENT mpi)
endif()

pkg_check_modules(CAIRO QUIET IMPORTED_TARGET cairo-pdf cairo-svg cairo-png)
optional_part(CAIRO CAIRO_FOUND "rooflines as PDF, SVG and PNG" "cairo")
if(HAS_CAIRO)
  add_library(painter MODULE plot/cairo/painter.c)
  target_include_directories(painter PRIVATE .)
  target_link_libraries(painter PRIVATE PkgConfig::CAIRO m)
  set_target_properties(painter PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
  install(TARGETS painter DESTINATION ${JOBPROF_PRIVATE_DIR})
endif()

# Version 3 has intercommunicators and non-blocking collectives.
pkg_check_modules(LIBOTF2 QUIET IMPORTED_TARGET otf2>=3.0)
optional_part(OTF2 LIBOTF2_FOUND "the export to OTF2" "libotf2 3.0 or later")
if(HAS_OTF2)
  add_library(otf2_module MODULE export/otf2/module/archive.c export/otf2/module/meanings.c)
  target_include_directories(otf2_module PRIVATE . ../libprof)
  target_compile_definitions(otf2_module PRIVATE JOBPROF_VERSION="${PROJECT_VERSION}")
  target_link_libraries(otf2_module PRIVATE PkgConfig::LIBOTF2)
  set_target_properties(otf2_module PROPERTIES PREFIX "" OUTPUT_NAME otf2 C_VISIBILITY_PRESET hidden)
  install(TARGETS otf2_module DESTINATION ${JOBPROF_PRIVATE_DIR})
endif()

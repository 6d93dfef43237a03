cmake_minimum_required(VERSION 3.18)
project(jobprof VERSION 0.1.0 LANGUAGES C)

include(CTest)
include(FeatureSummary)
include(packaging/OptionalParts.cmake)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()

option(JOBPROF_WERROR "Treat warnings as errors" OFF)
option(JOBPROF_SANITIZE "Build with ASan and UBSan, for the unit tests" OFF)
option(JOBPROF_FUZZ "Build the fuzzers, with ASan and UBSan (needs clang)" OFF)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2
  -Wno-missing-field-initializers $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>)
if(JOBPROF_WERROR)
  add_compile_options(-Werror)
endif()
if(JOBPROF_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -O1)
endif()
if(JOBPROF_SANITIZE OR JOBPROF_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# The parts find each other by these relative paths, so they do not follow GNUInstallDirs.
set(JOBPROF_PRIVATE_DIR lib/jobprof)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_subdirectory(libprof)
add_subdirectory(aggregator)
add_subdirectory(spank)
add_subdirectory(packaging)
install(DIRECTORY configs/ DESTINATION share/jobprof)
install(PROGRAMS jobscripts/merge.sbatch DESTINATION share/jobprof)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

feature_summary(WHAT ENABLED_FEATURES DISABLED_FEATURES)

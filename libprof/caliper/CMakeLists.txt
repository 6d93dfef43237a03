# Caliper's interface on top of libjobprof.so.
file(GLOB sources CONFIGURE_DEPENDS *.c api/*.c config/*.c)
add_library(jobprof_caliper SHARED ${sources})
target_include_directories(jobprof_caliper PUBLIC ../include/jobprof/compat PRIVATE ..)
target_link_libraries(jobprof_caliper PUBLIC jobprof_api)
use_glibc_2_28(jobprof_caliper)
# Its own calls must not reach a real Caliper that the program has loaded too.
target_link_options(jobprof_caliper PRIVATE -Wl,-z,nodelete -Wl,-Bsymbolic-functions
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(jobprof_caliper PRIVATE -fno-semantic-interposition)
set_target_properties(jobprof_caliper PROPERTIES
  OUTPUT_NAME jobprof-caliper SOVERSION 1 INSTALL_RPATH "$ORIGIN")
install(TARGETS jobprof_caliper DESTINATION lib)

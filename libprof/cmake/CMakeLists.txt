# Packages for find_package. Caliper's lies in a prefix of its own, laid out as Caliper's is, so that
# installing jobprof never hides the real one.
include(CMakePackageConfigHelpers)
set(compat ${JOBPROF_PRIVATE_DIR}/caliper)
write_basic_package_version_file(jobprof-config-version.cmake COMPATIBILITY AnyNewerVersion)
write_basic_package_version_file(caliper-config-version.cmake
  VERSION 2.14.0 COMPATIBILITY SameMajorVersion)
install(FILES jobprof-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/jobprof-config-version.cmake
  DESTINATION lib/cmake/jobprof)
install(FILES caliper-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/caliper-config-version.cmake
  DESTINATION ${compat}/share/cmake/caliper)

# For Makefiles, which add include/ and lib/ to a path and link -lcaliper.
function(install_link target folder name)
  file(CREATE_LINK ${target} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()
install_link(../../../include/jobprof/compat ${compat} include)
install_link(../../../libjobprof-caliper.so.1 ${compat}/lib libcaliper.so)
install_link(../../../libjobprof-caliper.so.1 ${compat}/lib libjobprof-caliper.so.1)
install_link(../../../libjobprof.so.1 ${compat}/lib libjobprof.so.1)
install_link(../../../bin ${compat} bin)

find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
add_feature_info("Unit tests" CMOCKA_FOUND "needs cmocka")
if(CMOCKA_FOUND)
  add_subdirectory(unit)
endif()
add_subdirectory(tools)
if(JOBPROF_FUZZ)
  add_subdirectory(fuzz)
endif()

# The system's Python comes first: it is the one with the distribution's h5py and mpi4py.
find_program(TEST_PYTHON python3 HINTS /usr/bin)
add_feature_info("Integration tests" TEST_PYTHON "needs pytest, Slurm and MPI")
if(TEST_PYTHON)
  set(prefix ${PROJECT_BINARY_DIR}/prefix)
  add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
  add_test(NAME integration COMMAND ${TEST_PYTHON} -m pytest tests/integration
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(integration PROPERTIES
    FIXTURES_REQUIRED installed TIMEOUT 3000
    ENVIRONMENT "JOBPROF_PREFIX=${prefix};JOBPROF_TEST_TOOLS=${CMAKE_CURRENT_BINARY_DIR}/tools")
endif()

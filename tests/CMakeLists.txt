find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
add_feature_info("Unit tests" CMOCKA_FOUND "needs cmocka")
if(CMOCKA_FOUND)
  # cmocka 2 deprecates assert_in_range, and cmocka 1 lacks what replaces it.
  add_compile_definitions(CMOCKA_DISABLE_DEPRECATION_WARNINGS)
  add_subdirectory(unit)
endif()
add_subdirectory(example_source)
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

  function(add_integration_tests group)
    add_test(NAME integration.${group}
      COMMAND ${TEST_PYTHON} -m pytest tests/integration --numprocesses auto ${ARGN}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(integration.${group} PROPERTIES FIXTURES_REQUIRED installed TIMEOUT 3000
      ENVIRONMENT "JOBPROF_PREFIX=${prefix};JOBPROF_TEST_TOOLS=${CMAKE_CURRENT_BINARY_DIR}/tools")
  endfunction()
  add_integration_tests(sharded -m "not alone")
  add_integration_tests(alone -m alone --maxprocesses 1)
  set_tests_properties(integration.alone PROPERTIES RUN_SERIAL ON)
endif()

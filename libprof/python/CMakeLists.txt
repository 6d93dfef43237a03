# The packages jobprof and pycaliper. One build serves every CPython from 3.10 on.
find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
optional_part(PYTHON Python3_FOUND "the packages jobprof and pycaliper" "Python.h, 3.10 or later")
if(NOT HAS_PYTHON)
  return()
endif()

function(add_package name library)
  file(GLOB sources CONFIGURE_DEPENDS native/${name}_*.c)
  add_library(${name}_python MODULE ${sources})
  target_include_directories(${name}_python PRIVATE ..)
  target_link_libraries(${name}_python PRIVATE ${library} Python3::Module)
  set_target_properties(${name}_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY ${name} C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/../../..")
  install(TARGETS ${name}_python DESTINATION ${JOBPROF_PRIVATE_DIR}/python/${name})
  install(DIRECTORY ${name} DESTINATION ${JOBPROF_PRIVATE_DIR}/python PATTERN __pycache__ EXCLUDE)
endfunction()

add_package(jobprof jobprof_api)
add_package(pycaliper jobprof_caliper)

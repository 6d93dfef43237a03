# The module's source is installed with the headers. This is its compiled form, for one compiler.
include(CheckLanguage)
if(NOT CMAKE_Fortran_COMPILER)
  unset(CMAKE_Fortran_COMPILER CACHE) # one may have been installed since the last look
endif()
check_language(Fortran)
optional_part(FORTRAN CMAKE_Fortran_COMPILER "jobprof.mod" "a Fortran compiler")
if(HAS_FORTRAN)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/../include/jobprof.f90)
  add_custom_command(OUTPUT jobprof.mod DEPENDS ${source} VERBATIM
    COMMAND ${CMAKE_Fortran_COMPILER} -c ${source}
    COMMAND ${CMAKE_COMMAND} -E touch_nocreate jobprof.mod)
  add_custom_target(fortran_module ALL DEPENDS jobprof.mod)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobprof.mod DESTINATION include)
endif()

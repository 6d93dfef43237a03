# What helps others find and use an installation, and the packages. All of it is relocatable.

configure_file(jobprof.pc.in jobprof.pc @ONLY)
configure_file(module.lua.in ${PROJECT_VERSION}.lua @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jobprof.pc DESTINATION lib/pkgconfig)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${PROJECT_VERSION}.lua
  DESTINATION share/jobprof/modulefiles/jobprof)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME jobprof)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/jobprof)
install(DIRECTORY ../docs DESTINATION share/doc/jobprof)
# What the manual links to.
install(DIRECTORY ../configs ../jobscripts DESTINATION share/doc/jobprof FILES_MATCHING
  REGEX "/(presets/.*|[a-z]+\\.sbatch|acoustic\\.py|heat\\.c)$")
install(FILES ../libprof/include/jobprof.h DESTINATION share/doc/jobprof/libprof/include)
install(FILES ../libprof/mpi/calls.def DESTINATION share/doc/jobprof/libprof/mpi)

# They are made from the command's own help, so it must be able to run here.
if(NOT CMAKE_CROSSCOMPILING AND NOT JOBPROF_SANITIZE AND NOT JOBPROF_FUZZ)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/make-man-pages)
  add_custom_command(OUTPUT man/man1/jobprof.1 DEPENDS jobprof ${script} jobprof.1.in VERBATIM
    COMMAND sh ${script} $<TARGET_FILE:jobprof> man)
  add_custom_target(man_pages ALL DEPENDS man/man1/jobprof.1)
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man DESTINATION share)
endif()

include(Packages.cmake)

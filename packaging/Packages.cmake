# `cpack -G DEB` and `cpack -G RPM`. The plugin is tied to one release of Slurm and the parallel
# merge to one MPI, so each is a package of its own.

set(CPACK_PACKAGE_CONTACT "local build" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGING_INSTALL_PREFIX /usr CACHE PATH "Where the packages install")
set(CPACK_PACKAGE_VENDOR jobprof)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Profiler for Slurm jobs")
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS libstdc++6) # for C++ names
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which brings the call of ldconfig

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELOCATABLE ON)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none
%global __brp_python_bytecompile %{nil}")
foreach(folder lib/cmake lib/pkgconfig share/bash-completion share/bash-completion/completions
    share/man share/man/man1 share/man/man5)
  list(APPEND CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/${folder})
endforeach()

macro(add_package_of component name description)
  set(CPACK_DEBIAN_${component}_PACKAGE_NAME ${name})
  set(CPACK_RPM_${component}_PACKAGE_NAME ${name})
  set(CPACK_COMPONENT_${component}_DESCRIPTION "${description}")
  if(NOT ${component} STREQUAL MAIN)
    set(CPACK_DEBIAN_${component}_PACKAGE_DEPENDS "jobprof (= ${PROJECT_VERSION})")
    set(CPACK_RPM_${component}_PACKAGE_REQUIRES "jobprof = ${PROJECT_VERSION}")
  endif()
endmacro()

add_package_of(MAIN jobprof "The jobprof command, and the libraries that record a job.")
add_package_of(MPI jobprof-mpi "Lets `jobprof merge` run on many nodes.")
if(HAS_SLURM)
  add_package_of(SLURM jobprof-slurm-${JOBPROF_SLURM_RELEASE}
    "The SPANK plugin behind `srun --profile`, for Slurm ${JOBPROF_SLURM_RELEASE}.")
  # Each release's plugin has the same path.
  foreach(relation PROVIDES CONFLICTS REPLACES)
    set(CPACK_DEBIAN_SLURM_PACKAGE_${relation} jobprof-slurm)
  endforeach()
  set(CPACK_RPM_SLURM_PACKAGE_PROVIDES jobprof-slurm)
endif()

include(CPack)

# Looks for an HDF5 that was built for the MPI that was found. Sets PARALLEL_HDF5_WORKS, and
# parallel_hdf5 to what is to be linked.

include(CheckSymbolExists)

set(CMAKE_REQUIRED_QUIET ON)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
check_symbol_exists(OPEN_MPI mpi.h MPI_IS_OPEN_MPI)

if(HDF5_IS_PARALLEL)
  add_library(found_hdf5 INTERFACE)
  target_include_directories(found_hdf5 SYSTEM INTERFACE ${HDF5_C_INCLUDE_DIRS})
  target_link_libraries(found_hdf5 INTERFACE ${HDF5_C_LIBRARIES})
  set(parallel_hdf5 found_hdf5)
  set(PARALLEL_HDF5_WORKS ON)
else()
  # Debian has one beside the serial library for each MPI.
  if(MPI_IS_OPEN_MPI)
    set(usual_name hdf5-openmpi)
  else()
    set(usual_name hdf5-mpich)
  endif()
  set(JOBPROF_PARALLEL_HDF5 ${usual_name} CACHE STRING "pkg-config's name for the parallel HDF5")
  if(JOBPROF_PARALLEL_HDF5)
    pkg_check_modules(PARALLEL_HDF5 QUIET IMPORTED_TARGET ${JOBPROF_PARALLEL_HDF5})
  endif()
  set(parallel_hdf5 PkgConfig::PARALLEL_HDF5)
  set(PARALLEL_HDF5_WORKS ${PARALLEL_HDF5_FOUND})
endif()

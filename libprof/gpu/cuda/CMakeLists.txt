target_sources(jobprof_core PRIVATE clients.c)

# Only headers are needed: CUPTI itself is found and loaded inside the job.
set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
set(folders include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${toolkits} PATH_SUFFIXES ${folders})
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${CUPTI_INCLUDE_DIR} ${toolkits} PATH_SUFFIXES ${folders})

set(JOBPROF_CUPTI_USABLE OFF CACHE INTERNAL "")
if(CUPTI_INCLUDE_DIR AND CUDA_INCLUDE_DIR)
  # Headers may be older than CUDA 12, of two releases, or without the compiler's own.
  try_compile(JOBPROF_CUPTI_USABLE
    ${CMAKE_CURRENT_BINARY_DIR}/check ${CMAKE_CURRENT_SOURCE_DIR}/check.c
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${CUPTI_INCLUDE_DIR};${CUDA_INCLUDE_DIR}")
endif()
optional_part(CUDA JOBPROF_CUPTI_USABLE "the CUDA back end" "CUPTI's headers, of CUDA 12 or 13")
if(NOT HAS_CUDA)
  return()
endif()

add_module(cuda activity.c buffers.c callbacks.c calls.c devices.c injection.c launches.c
  library.c locate.c ../drain.c)
target_include_directories(cuda_module SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})
# The header may be a link into its toolkit.
get_filename_component(header ${CUPTI_INCLUDE_DIR}/cupti.h REALPATH)
get_filename_component(built_with ${header}/../.. ABSOLUTE)
target_compile_definitions(cuda_module PRIVATE BUILT_WITH_TOOLKIT="${built_with}")

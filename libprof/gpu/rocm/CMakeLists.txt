# The AMD back end. The module needs rocprofiler-sdk's headers, and finds its library at run time.

target_sources(jobprof_core PRIVATE enlist.c)

find_path(ROCPROFILER_SDK_INCLUDE_DIR rocprofiler-sdk/rocprofiler.h
  HINTS ${ROCM_PATH} ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)

# They include those of HIP and HSA, which are packaged apart and may be missing.
if(ROCPROFILER_SDK_INCLUDE_DIR)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${ROCPROFILER_SDK_INCLUDE_DIR})
  set(CMAKE_REQUIRED_DEFINITIONS -D__HIP_PLATFORM_AMD__)
  set(CMAKE_REQUIRED_FLAGS -w)
  unset(ROCPROFILER_SDK_COMPILES CACHE)
  check_c_source_compiles("
    #include <rocprofiler-sdk/registration.h>
    #include <rocprofiler-sdk/rocprofiler.h>
    int main(void) { return ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY; }"
    ROCPROFILER_SDK_COMPILES)
endif()

optional_part(ROCM ROCPROFILER_SDK_COMPILES "the AMD back end"
  "the headers of rocprofiler-sdk, HIP and HSA, under ROCM_PATH or /opt/rocm")
if(HAS_ROCM)
  add_module(rocm exit.c join.c names.c opencl.c sdk.c tool.c
    ../drain.c ../../core/loader/elf_object.c ../../core/map.c)
  target_include_directories(rocm_module SYSTEM PRIVATE ${ROCPROFILER_SDK_INCLUDE_DIR})
  target_compile_definitions(rocm_module PRIVATE __HIP_PLATFORM_AMD__)
endif()

find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h)
find_library(ZYDIS_LIBRARY Zydis)
set(usable OFF)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND ZYDIS_INCLUDE_DIR AND ZYDIS_LIBRARY)
  file(STRINGS ${ZYDIS_INCLUDE_DIR}/Zydis/Zydis.h version REGEX "define ZYDIS_VERSION .*0x0004")
  if(version)
    set(usable ON)
  endif()
endif()
add_feature_info(counter usable "counting FLOPs and bytes for rooflines (needs x86-64 and Zydis 4)")
if(NOT usable)
  return()
endif()

add_module(counter cache.c decode.c dispatch.c emit.c probes.c recover.c system_call.c transfers.c
  translate.c work.c)
target_include_directories(counter_module SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
target_link_libraries(counter_module PRIVATE ${ZYDIS_LIBRARY})
target_link_options(counter_module PRIVATE -Wl,-z,now) # it runs in a signal's handler

find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h)
find_library(ZYDIS_LIBRARY Zydis)
set(usable OFF)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND ZYDIS_INCLUDE_DIR AND ZYDIS_LIBRARY)
  file(STRINGS ${ZYDIS_INCLUDE_DIR}/Zydis/Zydis.h version REGEX "define ZYDIS_VERSION .*0x0004")
  if(version)
    set(usable ON)
  endif()
endif()
optional_part(COUNTER usable "the counter of FLOPs for rooflines" "x86-64 and Zydis 4")
if(NOT HAS_COUNTER)
  return()
endif()

add_library(translator_objects OBJECT cache.c decode.c dispatch.c emit.c probes.c recover.c
  system_call.c transfers.c translate.c work.c)
target_include_directories(translator_objects PUBLIC ../..)
target_include_directories(translator_objects SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
target_link_libraries(translator_objects PUBLIC ${ZYDIS_LIBRARY})
set_target_properties(translator_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_module(translator)
set_target_properties(translator_module PROPERTIES OUTPUT_NAME counter)
target_link_libraries(translator_module PRIVATE translator_objects)
target_link_options(translator_module PRIVATE -Wl,-z,now) # it runs in a signal's handler

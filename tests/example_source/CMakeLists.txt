# The product with one more source, as docs/contributing.md says to add one: the product's own
# objects, a new folder on each side of the journal, and a new line in each list.

function(add_line_to_list part list)
  set(path ${PROJECT_SOURCE_DIR}/${part}/${list})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} lines)
  file(CONFIGURE OUTPUT list/${list} CONTENT "${lines}SOURCE(yields)\n" @ONLY)
endfunction()

set(product ${PROJECT_SOURCE_DIR}/libprof)
add_line_to_list(libprof sources.def)
add_library(example_rank_side OBJECT libprof/yields/source.c ${product}/core/source.c)
target_include_directories(example_rank_side PUBLIC
  ${CMAKE_CURRENT_BINARY_DIR}/list libprof ${product})
compile_for_ranks(example_rank_side)

set(unchanged "$<FILTER:$<TARGET_OBJECTS:jobprof_core>,EXCLUDE,/core/source\\.c\\.o$>")
add_preloaded_library(example_preload ${unchanged} $<TARGET_OBJECTS:example_rank_side>)
set_target_properties(example_preload PROPERTIES OUTPUT_NAME preload)

# Its list.c takes the place of the one in the archive.
add_line_to_list(aggregator sources/list.def)
add_executable(example_jobprof aggregator/yields/source.c ${PROJECT_SOURCE_DIR}/aggregator/sources/list.c)
target_include_directories(example_jobprof PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/list libprof)
target_link_libraries(example_jobprof PRIVATE commands aggregator)
set_target_properties(example_jobprof PROPERTIES OUTPUT_NAME jobprof)

# The product with one more source, as docs/contributing.md says to add one: the product's own
# objects, a new folder on each side of the journal, and a new line in each list.

set(product ${PROJECT_SOURCE_DIR}/libprof)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${product}/sources.def)
file(READ ${product}/sources.def list)
file(CONFIGURE OUTPUT list/sources.def CONTENT "${list}SOURCE(yields)\n" @ONLY)

add_library(example_rank_side OBJECT libprof/yields/source.c ${product}/core/source.c)
target_include_directories(example_rank_side PUBLIC
  ${CMAKE_CURRENT_BINARY_DIR}/list libprof ${product})
compile_for_ranks(example_rank_side)

set(unchanged "$<FILTER:$<TARGET_OBJECTS:jobprof_core>,EXCLUDE,/core/source\\.c\\.o$>")
add_preloaded_library(example_preload ${unchanged} $<TARGET_OBJECTS:example_rank_side>)
set_target_properties(example_preload PROPERTIES OUTPUT_NAME preload)

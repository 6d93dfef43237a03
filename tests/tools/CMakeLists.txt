# Programs for tests and benchmarks that need the store's code or its HDF5.

add_executable(generate_ranks generate_ranks.c)
target_link_libraries(generate_ranks PRIVATE aggregator)

add_executable(simulate_ranks simulate_ranks.c)
target_link_libraries(simulate_ranks PRIVATE aggregator)

find_package(HDF5 REQUIRED COMPONENTS C)
add_executable(read_ranks read_ranks.c)
target_include_directories(read_ranks SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(read_ranks PRIVATE ${HDF5_C_LIBRARIES})

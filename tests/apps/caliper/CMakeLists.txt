# A project that was written for Caliper.
cmake_minimum_required(VERSION 3.18)
project(marks C CXX)
find_package(caliper 2.9 REQUIRED)
add_executable(marks marks.c)
add_executable(marks_cxx marks.cpp)
target_link_libraries(marks caliper)
target_link_libraries(marks_cxx caliper)

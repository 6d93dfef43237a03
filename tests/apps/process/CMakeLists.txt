# A project that uses jobprof's own package.
cmake_minimum_required(VERSION 3.18)
project(guards C Fortran)
find_package(jobprof 0.1 REQUIRED)
add_executable(guards guards.c)
add_executable(marked marked.f90)
target_link_libraries(guards jobprof::jobprof)
target_link_libraries(marked jobprof::jobprof)

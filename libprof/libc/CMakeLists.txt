# A job's programs may bring a glibc of their own, older than the one that jobprof is built on. So
# what runs in a rank is linked against stubs that offer only what glibc 2.28 has, and a call of
# anything newer is an undefined reference. Use syscall() for that.
#
#   use_any_libc(target)     loads under every glibc and under musl, and needs libc.so.6 alone
#   use_glibc_2_28(target)   loads from glibc 2.28 on, and may use libpthread and libdl

include(CheckLinkerFlag)
include(Stubs.cmake)

# What libdl and libpthread had before glibc 2.34. dl.c and threads.c do without those libraries.
set(wrapped dlopen dlsym dlclose dlerror
  pthread_key_create pthread_setspecific pthread_mutex_trylock)
set(optional ${wrapped} dlvsym __libc_dlopen_mode __libc_dlsym __libc_dlclose)
set(not_in_musl on_exit __wait __waitpid __register_atfork gnu_get_libc_version)

read_glibc_symbols(symbols)
add_stubs_of_2_28("${symbols}")
add_stub_of_any_libc("${symbols}" "${optional}" newer)

set(weak ${newer} ${not_in_musl} dlvsym)
list(TRANSFORM weak PREPEND "#pragma weak ")
list(JOIN weak "\n" weak)
file(CONFIGURE OUTPUT weak.h CONTENT "#pragma GCC system_header\n${weak}\n")

add_library(old_headers INTERFACE)
target_compile_options(old_headers INTERFACE "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/headers.h")
add_library(any_libc_headers INTERFACE)
target_link_libraries(any_libc_headers INTERFACE old_headers)
target_compile_options(any_libc_headers INTERFACE -Wp,-U_FORTIFY_SOURCE
  "SHELL:-include ${CMAKE_CURRENT_BINARY_DIR}/weak.h")

# An archive, so that each library takes only what it calls.
add_library(libc_parts STATIC dl.c fork.c search.c stat.c threads.c ../core/loader/elf_object.c)
target_include_directories(libc_parts PRIVATE ..)
target_link_libraries(libc_parts PRIVATE any_libc_headers)
set_target_properties(libc_parts PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# Packed relocations need glibc 2.36, and some distributions ask for them.
check_linker_flag(C -Wl,--fatal-warnings,-z,nopack-relative-relocs JOBPROF_LINKER_CAN_PACK)

# The linker passes over the real library, as it has seen one of that name. The stubs are given as
# flags, or CMake would have them found at run time.
function(link_stubs target)
  add_dependencies(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE libc_parts)
  target_link_options(${target} PRIVATE -Wl,--as-needed)
  if(NOT JOBPROF_FUZZ) # clang leaves its sanitizers' functions to the program
    target_link_options(${target} PRIVATE -Wl,-z,defs)
  endif()
  if(JOBPROF_LINKER_CAN_PACK)
    target_link_options(${target} PRIVATE -Wl,-z,nopack-relative-relocs)
  endif()
  set(files ${ARGN})
  list(TRANSFORM files REPLACE ".+" "$<TARGET_FILE:\\0>")
  list(JOIN files "," flags)
  target_link_libraries(${target} PRIVATE -Wl,${flags})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${files})
endfunction()

function(use_glibc_2_28 target)
  target_link_libraries(${target} PRIVATE old_headers)
  link_stubs(${target} libc_2_28 libpthread_2_28 libdl_2_28)
endfunction()

list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
set_property(GLOBAL PROPERTY JOBPROF_LIBC_WRAPS ${wrapped})
function(use_any_libc target)
  get_property(wraps GLOBAL PROPERTY JOBPROF_LIBC_WRAPS)
  target_link_options(${target} PRIVATE ${wraps})
  target_link_libraries(${target} PRIVATE any_libc_headers)
  link_stubs(${target} libc_any)
endfunction()

# libFuzzer targets. tests/fuzz/run builds and runs them.

function(add_fuzzer name)
  add_executable(fuzz_${name} fuzz_${name}.c fuzz.c)
  target_link_libraries(fuzz_${name} PRIVATE aggregator ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer "LINKER:--wrap=path_installed")
endfunction()

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
add_fuzzer(arguments)
target_link_options(fuzz_arguments PRIVATE "LINKER:--wrap=asprintf")
add_fuzzer(config jobprof_caliper)
add_fuzzer(exchanges PkgConfig::JANSSON)
add_fuzzer(journal PkgConfig::JANSSON)
target_link_options(fuzz_journal PRIVATE "LINKER:--wrap=resolver_run"
  "LINKER:--wrap=store_create,--wrap=store_add,--wrap=store_commit_displacing,--wrap=store_abandon"
  "LINKER:--wrap=exchange_store_create,--wrap=exchange_store_add,--wrap=exchange_store_finish")
add_fuzzer(settings)
add_fuzzer(spec)

add_executable(seed_journal seed_journal.c seed_files.c)
target_link_libraries(seed_journal PRIVATE jobprof_core)
add_executable(seed_settings seed_settings.c)
target_link_libraries(seed_settings PRIVATE aggregator)

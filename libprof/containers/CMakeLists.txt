target_sources(preload_entry PRIVATE apptainer.c command_line.c inside.c obstacles.c)
install(FILES container.sh DESTINATION ${JOBPROF_PRIVATE_DIR})
